// Whether two descriptions give the same stored bytes the same values. Tools that rewrite a
// document spell it in their own way and add their defaults, and neither is a difference.
#pragma once

#include <string_view>

#include "format/metadata.hpp"

namespace zj {

/// What differs, such as "data type"; or empty. Lengths and attributes do not count.
std::string_view layout_difference(const ArrayMetadata& a, const ArrayMetadata& b);

/// Whether the CF conventions decode the values by any of these attributes.
bool has_decoding_attributes(const Json& attributes);
/// The name of one such attribute that differs; or empty.
std::string_view decoding_difference(const Json& a, const Json& b);

}  // namespace zj
