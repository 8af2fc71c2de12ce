// The members "chunks" and "shards" of a spec.
#pragma once

#include "format/data_type.hpp"
#include "format/json.hpp"

namespace zj {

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

}  // namespace zj
