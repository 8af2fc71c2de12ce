// What netCDF-C means by the v2 codecs that it writes, where numcodecs means something else.
#pragma once

#include "format/data_type.hpp"
#include "format/json.hpp"

namespace zj {

/// `codec`, of the array with this .zarray and these attributes, as numcodecs would spell it.
///
/// netCDF-C ignores the `elementsize` of a shuffle, stores it as 0, and shuffles by the size of the
/// type. To numcodecs, 0 is no shuffle. Throws `unsupported` where nothing tells which is meant.
Json in_numcodecs_terms(Json codec, const Json& document, const Json& attributes,
                        const DataType& type);

}  // namespace zj
