#include "read/gpu/tiler.hpp"

#include <algorithm>
#include <cstring>

#include "codec/array_to_array/transpose.hpp"
#include "runtime/tuning.hpp"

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

Tiler::Known Tiler::add_target(Target target, const Region& region, const Leaf& leaf,
                               std::span<const FilterStep> filters) {
  target.destination = address_of(region.destination);
  target.source = region.source;
  target.dims = {batch_.dims.size()};
  target.picks = {batch_.picks.size()};
  target.rank = static_cast<std::uint32_t>(region.dims.size());
  target.converted_size = target.item_size;
  if (!filters.empty()) {
    const auto [entry, added] = filters_.try_emplace(filters.data(), batch_.filters.size());
    if (added) batch_.filters.insert(batch_.filters.end(), filters.begin(), filters.end());
    target.filters = {entry->second};
    target.filter_count = static_cast<std::uint32_t>(filters.size());
    target.filtered = true;
    target.converted_size = number_size(filters.back().to);
    if (std::ranges::any_of(filters,
                            [](const FilterStep& step) { return step.codec != nullptr; })) {
      target.refused = {batch_.suspects.size()};
      batch_.suspects.push_back({.array = leaf.array, .key = leaf.key, .filters = filters});
    }
  }
  if (region.conversion != nullptr) add_conversion(region, target);
  batch_.targets.push_back(target);
  batch_.dims.insert(batch_.dims.end(), region.dims.begin(), region.dims.end());
  batch_.picks.insert(batch_.picks.end(), region.picks.begin(), region.picks.end());
  return {.target = batch_.targets.size() - 1, .aligned = region.is_aligned(target.converted_size)};
}

void Tiler::add_conversion(const Region& region, Target& target) {
  const Conversion& conversion = *region.conversion;
  const auto [entry, added] = conversions_.try_emplace(&conversion, batch_.steps.size());
  if (added) {
    for (Step step : conversion.steps) {
      add_table(conversion, step.a.lookup);
      add_table(conversion, step.b.lookup);
      batch_.steps.push_back(step);
    }
  }
  target.steps = {entry->second};
  target.channel = region.channel;
  target.step_count = static_cast<std::uint32_t>(conversion.steps.size());
  target.converted_size = conversion.size;
  target.filtered |= std::ranges::any_of(conversion.steps, chooses, &Step::operation);
}

void Tiler::add_table(const Conversion& conversion, Lookup& lookup) {
  if (lookup.table == 0) return;
  const auto [entry, added] = tables_.try_emplace(lookup.table);
  if (added) {
    const auto found = std::ranges::find_if(conversion.tables, [&](const HeldValues& held) {
      return address_of(held->data()).value == lookup.table;
    });
    if (found == conversion.tables.end()) {
      entry->second = lookup.table;  // it is in GPU memory
    } else if (const HeldValues& table = *found; table->size() > Tuning::kLargestBatchTable) {
      entry->second = address_of(device_tables_.find(table)).value;
    } else {
      const std::size_t first = batch_.operands.size();
      batch_.operands.resize(first + ceil_div(table->size(), sizeof(std::uint64_t)));
      std::memcpy(&batch_.operands[first], table->data(), table->size());
      entry->second = first | DeviceBatch::kInOperands;
    }
  }
  lookup.table = entry->second;
}

void Tiler::add_tiles(TilePass pass, Tile tile, std::int64_t last) {
  for (; tile.first < last; tile.first += tile.count) {
    tile.count = static_cast<std::uint32_t>(std::min(last - tile.first, kMostPerTile));
    batch_.tiles.at(pass).push_back(tile);
    if (tile.path == TilePath::bit_run) tile.origin += tile.count;
  }
}

void Tiler::place(std::size_t block, const Leaf& leaf, std::span<const Share> shares) {
  for (const Share& share : shares) {
    const Region& region = leaf.regions[share.region];
    const auto [entry, added] = targets_.try_emplace(&region);
    if (added) {
      entry->second = add_target(
          {.item_size = static_cast<std::uint32_t>(leaf.item_size), .swap_unit = leaf.swap_unit},
          region, leaf, leaf.filters);
    }
    place_share(kPlace, block, entry->second, region, share);
  }
}

void Tiler::run_pass(std::span<const std::size_t> blocks, const Leaf& leaf, std::size_t index,
                     const ChunkPass& pass, std::int64_t count, Address output) {
  Shape shape{count};
  Shape strides{pass.out_size};
  if (pass.transposition && !leaf.shape.empty()) {
    const auto& [before, order, size] = *pass.transposition;
    const Shape given = permute<std::int64_t>(leaf.shape, before);
    shape = permute<std::int64_t>(given, order);
    strides = permute<std::int64_t>(c_strides(given, pass.out_size), order);
  }
  if (pass.planes) {
    const auto length = static_cast<std::int64_t>(pass.planes->length);
    const std::int64_t size = pass.planes->count;
    shape = {count / (length * size), size, length};
    strides = {length * size, pass.planes->reversed ? -1 : 1, size};
    if (pass.planes->reversed) output.value += size - 1;
  }
  Region region{.destination = output.get(), .count = count};
  const Shape sources = c_strides(shape, 1);
  for (std::size_t k = 0; k < shape.size(); ++k) {
    region.dims.push_back({.count = shape[k],
                           .stride = {.source = sources[k], .destination = strides[k]},
                           .first_pick = RegionDim::kEven});
  }
  const Known known =
      add_target({.item_size = pass.in_size, .swap_unit = 1}, region, leaf, pass.filters);
  for (const std::size_t at : blocks) {
    const Block& block = batch_.blocks[at];
    const auto elements = static_cast<std::int64_t>(block.size / pass.in_size);
    place_share(static_cast<TilePass>(kChunkPass + index), at, known, region,
                {.first = block.first, .last = block.first + elements});
  }
}

void Tiler::place_share(TilePass pass, std::size_t block_index, Known known, const Region& region,
                        const Share& share) {
  const Block& block = batch_.blocks[block_index];
  const Target& target = batch_.targets[known.target];
  const std::uint64_t item_size = target.item_size;
  const auto elements = static_cast<std::int64_t>(block.size / item_size);
  Tile tile{.target = {known.target},
            .block = {block_index},
            .first = share.first,
            .path = known.aligned ? fast_path(block, item_size) : TilePath::general};
  const bool staged = tile.path == TilePath::staged;
  if (staged) {
    tile.origin = region.source_of(share.first) - block.first;
    if (target.filter_count == 0 &&
        is_bit_run(region, share, tile.origin, static_cast<std::int64_t>(item_size))) {
      tile.path = TilePath::bit_run;
      add_tiles(pass, tile, share.last);
      return;
    }
  }
  if (!staged && (tile.path != TilePath::interleaved || block.part_size == block.size)) {
    add_tiles(pass, tile, share.last);
    return;
  }
  // A tile may span only one window, or one part.
  const auto span =
      static_cast<std::int64_t>((staged ? kWindowBytes : block.part_size) / item_size);
  while (tile.first < share.last) {
    const std::int64_t start = region.source_of(tile.first) - block.first;
    tile.origin = staged ? start / 8 * 8 : start / span * span;
    const std::int64_t end = std::min(tile.origin + span, elements);
    const std::int64_t last = std::min(share.last, region.count_before(block.first + end));
    if (staged) {
      const std::int64_t used = region.source_of(last - 1) - block.first + 1 - tile.origin;
      tile.window = static_cast<std::uint16_t>(round_up<std::int64_t>(used, 8));
    }
    add_tiles(pass, tile, last);
    tile.first = last;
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
