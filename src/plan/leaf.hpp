// Chooses how a chunk is read: by pages, by Blosc blocks, or whole.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/chunk_list.hpp"
#include "plan/units.hpp"

namespace zj {

/// A touched chunk, its codecs and its place in the store.
struct StoredChunk {
  const Array* array = nullptr;
  const CodecChain* chain = nullptr;
  TouchedChunk touched;
  /// Dimension k of the chunk as stored is dimension `order[k]` of the array.
  std::vector<int> order;
  std::string key;
  std::string cache_key;
  ByteRange extent;
};

struct PlannedLeaf {
  Leaf leaf;
  Units units;
};

std::uint64_t decoded_size(const StoredChunk& chunk);

/// Whether chunks of this chain start with a Blosc table that can spare reading all of them.
bool has_block_table(const CodecChain& chain);
/// Whether they are stored as they decode.
bool is_plain(const CodecChain& chain);

/// For a chunk that is neither a shard nor has a block table.
PlannedLeaf plan_chunk(const StoredChunk& chunk);
PlannedLeaf plan_blosc_chunk(const StoredChunk& chunk, const BloscHeader& header,
                             std::span<const ByteRange> blocks);
/// For an absent chunk or a constant. Its units read an object that holds one element.
PlannedLeaf plan_fill(const TouchedChunk& chunk, std::uint64_t item_size);

}  // namespace zj
