// Whether two descriptions give the same stored bytes the same values. Tools that rewrite a
// document spell it in their own way and add their defaults, and neither is a difference.
#pragma once

#include <string_view>

#include "format/metadata.hpp"

namespace zj {

/// What differs, such as "data type"; or empty. Lengths and attributes do not count.
std::string_view layout_difference(const ArrayMetadata& a, const ArrayMetadata& b);

/// The name of an attribute that differs, and by which xarray and the CF conventions decode values;
/// or empty.
std::string_view decoding_difference(const Json& a, const Json& b);

}  // namespace zj
