#include "plan/leaf.hpp"

#include "base/error.hpp"

namespace zj {
namespace {

/// Whether nothing but `framing` stands between the stored bytes and placement.
bool is_only(const CodecChain& chain, Compressor::Framing framing) {
  const auto& program = chain.decode_program();
  return program && program->compressor.framing == framing && program->shuffle == 1 &&
         !program->checksummed && program->passes.empty();
}

Leaf make_leaf(const StoredChunk& chunk) {
  const Placement& placement = chunk.chain->placement();
  Leaf leaf{.array = chunk.array,
            .chain = chunk.chain,
            .key = chunk.key,
            .cache_key = chunk.cache_key,
            .extent = chunk.extent,
            .item_size = placement.item_size,
            .decoded_size = decoded_size(chunk),
            .swap_unit = placement.swap_unit,
            .filters = placement.filters,
            .regions = chunk_regions(chunk.touched, chunk.order)};
  leaf.shape.reserve(chunk.order.size());
  for (const int d : chunk.order) leaf.shape.push_back(chunk.touched.shape[d]);
  return leaf;
}

}  // namespace

std::uint64_t decoded_size(const StoredChunk& chunk) {
  const auto item_size = static_cast<std::int64_t>(chunk.chain->placement().item_size);
  const auto size = checked_product(chunk.touched.shape, item_size);
  if (!size) fail(ErrorCode::unsupported, "a chunk of 2^63 bytes or more cannot be read");
  return *size;
}

bool has_block_table(const CodecChain& chain) { return is_only(chain, Compressor::blosc); }

bool is_plain(const CodecChain& chain) { return is_only(chain, Compressor::none); }

PlannedLeaf plan_chunk(const StoredChunk& chunk) {
  PlannedLeaf planned{.leaf = make_leaf(chunk)};
  if (!is_plain(*chunk.chain)) {
    // The margin is for padding and for frames that decoders skip.
    const std::uint64_t most =
        chunk.chain->encoded_size(planned.leaf.shape).times(2).plus(16 * kMiB).most;
    if (chunk.extent.size > most) {
      fail_corrupt(
          "the chunk has {} bytes, far more than can encode the {} that the metadata implies",
          chunk.extent.size, planned.leaf.decoded_size);
    }
    planned.units = chunk_unit(planned.leaf);
    return planned;
  }
  if (chunk.extent.size != planned.leaf.decoded_size) {
    fail_corrupt("the uncompressed chunk has {} bytes, but the metadata implies {}",
                 chunk.extent.size, planned.leaf.decoded_size);
  }
  planned.units = plain_units(planned.leaf, chunk.extent.offset);
  return planned;
}

PlannedLeaf plan_blosc_chunk(const StoredChunk& chunk, const BloscHeader& header,
                             std::span<const ByteRange> blocks) {
  PlannedLeaf planned{.leaf = make_leaf(chunk)};
  Leaf& leaf = planned.leaf;
  leaf.blosc = header;
  if (header.memcpyed()) {
    planned.units = plain_units(leaf, chunk.extent.offset + kBloscHeaderSize);
  } else if (header.block_size % leaf.item_size == 0) {
    planned.units = block_units(leaf, blocks);
  } else {  // elements straddle blocks
    planned.units = chunk_unit(leaf);
  }
  return planned;
}

PlannedLeaf plan_fill(const TouchedChunk& chunk, std::uint64_t item_size) {
  PlannedLeaf planned{
      .leaf = {.item_size = item_size, .decoded_size = item_size, .regions = fill_regions(chunk)}};
  planned.units = fill_units(planned.leaf);
  return planned;
}

}  // namespace zj
