// What netCDF-C means by the v2 metadata that it writes, where other writers mean something else,
// and NCZarr: the members in which it repeats lengths and types, and which must agree with them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/data_type.hpp"
#include "format/json.hpp"

namespace zj {

/// `codec`, of the array with this .zarray and these attributes, as numcodecs would spell it.
///
/// netCDF-C ignores the `elementsize` of a shuffle, stores it as 0, and shuffles by the size of the
/// type. To numcodecs, 0 is no shuffle. Throws `unsupported` where nothing tells which is meant.
Json in_numcodecs_terms(Json codec, const Json& document, const Json& attributes,
                        const DataType& type);

/// The `dtype` of a .zarray. Up to version 4.9.0, netCDF-C gives a character of one byte as "<U1".
Json dtype_in_numpy_terms(const Json& document);

/// The `fill_value` of a .zarray. netCDF-C gives a string as it is, even if that is valid base64.
Json fill_value_in_zarr_terms(const Json& document, const DataType& type);

/// The paths of an array's dimensions from the dataset's root, such as "/time". None without
/// NCZarr.
std::vector<std::string> nczarr_dimensions(const Json& document, const Json& attributes);

// A group has NCZarr's members in its .zattrs or, before netCDF-C 4.9.3, in its .zgroup.

[[nodiscard]] bool is_nczarr_root(const Json& document);
/// Returns false, and changes nothing, if the group has no such dimension or it has that length.
bool set_nczarr_length(Json& document, std::string_view dimension, std::int64_t length);

/// Call it before these changes are made to `attributes`. netCDF-C casts a value to the type that
/// it has noted for the attribute, and without a note takes the value's own.
void forget_nczarr_types(Json& attributes, const Json& updates,
                         std::span<const std::string> removed);

}  // namespace zj
