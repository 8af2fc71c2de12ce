#include "read/gpu/tiler.hpp"

#include <algorithm>

namespace zj {
namespace {

constexpr std::int64_t kMostPerTile = 16 * kKiB;

TilePath fast_path(const Block& block, std::uint64_t item_size) {
  if (block.shuffle == Shuffle::none) {
    return block.part_size % item_size == 0 ? TilePath::interleaved : TilePath::general;
  }
  if (block.typesize != item_size) return TilePath::general;
  return block.shuffle == Shuffle::byte ? TilePath::planar : TilePath::staged;
}

/// Whether a share of a bit-shuffled block, from the block's element `start`, is a `bit_run`.
bool is_bit_run(const Region& region, const Share& share, std::int64_t start, std::int64_t size) {
  const auto to = address_of(region.destination + region.locate(share.first).destination);
  return (size == 2 || size == 4) && region.is_run(share.first, share.last, size) &&
         start % 8 == 0 && (share.last - share.first) % 8 == 0 && to.value % 16 == 0;
}

}  // namespace

std::size_t Tiler::add_block(std::span<const Address> parts, ByteRange decoded,
                             std::uint64_t item_size, Shuffle shuffle, std::uint32_t typesize) {
  batch_.blocks.push_back({.parts = {batch_.parts.size()},
                           .part_size = decoded.size / parts.size(),
                           .size = decoded.size,
                           .first = static_cast<std::int64_t>(decoded.offset / item_size),
                           .typesize = typesize,
                           .shuffle = shuffle});
  batch_.parts.insert(batch_.parts.end(), parts.begin(), parts.end());
  return batch_.blocks.size() - 1;
}

Tiler::Known Tiler::target_of(const Leaf& leaf, const Region& region) {
  const auto [entry, added] = targets_.try_emplace(&region);
  if (added) {
    entry->second = {.target = batch_.targets.size(),
                     .aligned = region.is_aligned(
                         region.conversion != nullptr ? region.conversion->size : leaf.item_size)};
    batch_.targets.push_back({.destination = address_of(region.destination),
                              .source = region.source,
                              .dims = {batch_.dims.size()},
                              .picks = {batch_.picks.size()},
                              .rank = static_cast<std::uint32_t>(region.dims.size()),
                              .item_size = static_cast<std::uint32_t>(leaf.item_size),
                              .swap_unit = leaf.swap_unit});
    if (region.conversion != nullptr) add_conversion(region, batch_.targets.back());
    batch_.dims.insert(batch_.dims.end(), region.dims.begin(), region.dims.end());
    batch_.picks.insert(batch_.picks.end(), region.picks.begin(), region.picks.end());
  }
  return entry->second;
}

void Tiler::add_conversion(const Region& region, Target& target) {
  const auto& [steps, scales, size] = *region.conversion;
  const auto [entry, added] =
      conversions_.try_emplace(region.conversion, batch_.steps.size(), batch_.scales.size());
  if (added) {
    batch_.steps.insert(batch_.steps.end(), steps.begin(), steps.end());
    if (scales) batch_.scales.insert(batch_.scales.end(), scales->begin(), scales->end());
  }
  target.steps = {entry->second.first};
  target.scales = {entry->second.second + region.channel};
  target.step_count = static_cast<std::uint32_t>(steps.size());
  target.converted_size = size;
}

void Tiler::add_tiles(TilePass pass, Tile tile, std::int64_t last) {
  for (; tile.first < last; tile.first += tile.count) {
    tile.count = static_cast<std::uint32_t>(std::min(last - tile.first, kMostPerTile));
    batch_.tiles.at(pass).push_back(tile);
    if (tile.path == TilePath::bit_run) tile.origin += tile.count;
  }
}

void Tiler::place(std::size_t block_index, const Leaf& leaf, std::span<const Share> shares) {
  const Block& block = batch_.blocks[block_index];
  const auto elements = static_cast<std::int64_t>(block.size / leaf.item_size);
  for (const Share& share : shares) {
    const Region& region = leaf.regions[share.region];
    const Known known = target_of(leaf, region);
    Tile tile{.target = {known.target},
              .block = {block_index},
              .first = share.first,
              .path = known.aligned ? fast_path(block, leaf.item_size) : TilePath::general};
    const bool staged = tile.path == TilePath::staged;
    if (staged) {
      tile.origin = region.source_of(share.first) - block.first;
      if (is_bit_run(region, share, tile.origin, static_cast<std::int64_t>(leaf.item_size))) {
        tile.path = TilePath::bit_run;
        add_tiles(kPlace, tile, share.last);
        continue;
      }
    }
    if (!staged && (tile.path != TilePath::interleaved || block.part_size == block.size)) {
      add_tiles(kPlace, tile, share.last);
      continue;
    }
    // A tile may span only one window, or one part.
    const auto span =
        static_cast<std::int64_t>((staged ? kWindowBytes : block.part_size) / leaf.item_size);
    while (tile.first < share.last) {
      const std::int64_t start = region.source_of(tile.first) - block.first;
      tile.origin = staged ? start / 8 * 8 : start / span * span;
      const std::int64_t end = std::min(tile.origin + span, elements);
      const std::int64_t last = std::min(share.last, region.count_before(block.first + end));
      if (staged) {
        const std::int64_t used = region.source_of(last - 1) - block.first + 1 - tile.origin;
        tile.window = static_cast<std::uint16_t>(round_up<std::int64_t>(used, 8));
      }
      add_tiles(kPlace, tile, last);
      tile.first = last;
    }
  }
}

void Tiler::copy(TilePass pass, std::size_t block_index, Address chunk) {
  const Block& block = batch_.blocks[block_index];
  const auto size = static_cast<std::int64_t>(block.size);
  const bool contiguous = block.shuffle == Shuffle::none && block.part_size == block.size;
  add_tiles(pass,
            {.target = {batch_.targets.size()},
             .block = {block_index},
             .path = contiguous ? TilePath::interleaved : TilePath::general},
            size);
  batch_.targets.push_back({.destination = {chunk.value + block.first},
                            .source = block.first,
                            .dims = {batch_.dims.size()},
                            .rank = 1,
                            .item_size = 1,
                            .swap_unit = 1});
  batch_.dims.push_back(
      {.count = size, .stride = {.source = 1, .destination = 1}, .first_pick = RegionDim::kEven});
}

}  // namespace zj
