#pragma once

#include <string>
#include <string_view>

namespace zj {

/// A local path as users write it (relative, under "~", or a file:// URL), made absolute and
/// without trailing slashes. Throws `unsupported` for any other kind of URL.
std::string absolute_path(const std::string& path);

/// `text` with each %XX as its byte. Any other % stays.
std::string percent_decoded(std::string_view text);

}  // namespace zj
