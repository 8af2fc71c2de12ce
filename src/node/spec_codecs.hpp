// The members "filters", "serializer", "compressors" and "order" of a spec.
#pragma once

#include "format/data_type.hpp"
#include "format/json.hpp"

namespace zj {

/// The list "codecs" of zarr.json, or of a shard in it.
Json v3_codecs_from_spec(const Json& spec, const DataType& type, std::size_t rank);

/// The members of .zarray.
struct V2Codecs {
  Json filters;
  Json compressor;
};

/// `dtype` is the array's, as it is stored.
V2Codecs v2_codecs_from_spec(const Json& spec, const DataType& type, const Json& dtype);

}  // namespace zj
