// The spec of `zj_create`, into the documents of a new node.
#pragma once

#include "format/data_type.hpp"
#include "format/editing.hpp"
#include "format/json.hpp"

namespace zj {

/// The result is known to open, and an array's codecs to encode.
NodeDocuments documents_from_spec(const Json& spec, int default_format);

NodeDocuments empty_group(int zarr_format);

// The members "chunks" and "shards".

struct Chunking {
  /// The stored chunks or shards: for each dimension a length, or a list of them.
  Json outer;
  bool regular = true;
  /// The shape of the chunks in a shard, or null without shards.
  Json inner;
  bool index_at_start = false;
};

Chunking chunking_from_spec(const Json& spec, ShapeView shape, const DataType& type);

/// Whether a member of a spec is absent, null or "auto".
inline bool is_auto(const Json& member) { return member.is_null() || member.text() == "auto"; }

// The members "filters", "serializer", "compressors" and "order".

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
