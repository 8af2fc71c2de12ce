#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/http/client.hpp"

namespace zj {

/// Names are relative to the prefix that was listed.
struct Page {
  std::vector<std::string> keys;
  /// Only in a shallow listing, and without their slash.
  std::vector<std::string> prefixes;
};

enum class Depth : std::uint8_t { shallow, deep };

/// Gives `visit` what a bucket has below `prefix`, in pages of at most `page_size` names, until it
/// returns false.
void list_bucket(Client& client, const std::string& prefix, Depth depth, std::size_t page_size,
                 const std::function<bool(const Page&)>& visit);

/// The folders that a web server's index page for `prefix` links to. Throws `unsupported` if there
/// is no such page.
std::vector<std::string> list_index_page(Client& client, const std::string& prefix);

}  // namespace zj
