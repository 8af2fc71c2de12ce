// S3's ListObjectsV2, which Google Cloud Storage has too.
#pragma once

#include <string>
#include <string_view>

#include "store/cloud/cloud.hpp"

namespace zj {

struct ListingPage {
  Page page;
  /// What the query for the next page adds; empty after the last.
  std::string next;
};

/// One answer to a listing of the keys that begin with `start`. Throws if it is not whole.
ListingPage parse_listing(std::string_view answer, const std::string& start);

/// Whether `name` can be one segment of a key.
bool is_folder_name(std::string_view name);

}  // namespace zj
