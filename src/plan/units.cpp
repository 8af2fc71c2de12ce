#include "plan/units.hpp"

#include <algorithm>
#include <utility>

namespace zj {
namespace {

/// Uncompressed chunks are read in pages of this size, each trimmed to what is wanted of it unless
/// it may be cached for other reads.
constexpr std::uint64_t kPageSize = 64 * kKiB;
constexpr std::uint64_t kFillSize = 1 * kMiB;

std::vector<Share> whole_regions(const Leaf& leaf) {
  std::vector<Share> shares;
  shares.reserve(leaf.regions.size());
  for (const Region& region : leaf.regions) {
    shares.push_back({.region = shares.size(), .first = 0, .last = region.count});
  }
  return shares;
}

/// Byte `origin` of the decoded chunk is stored at `offset`.
Units touched_pages(const Leaf& leaf, std::span<const Share> wanted, std::uint64_t origin,
                    std::uint64_t offset, bool trimmed) {
  Units cut = touched_blocks(leaf, wanted, UnitKind::plain, round_up(kPageSize, leaf.item_size));
  for (Unit& unit : cut.units) {
    if (!trimmed) {
      unit.stored = {.offset = offset + unit.decoded.offset, .size = unit.decoded.size};
      continue;
    }
    std::int64_t low = INT64_MAX;
    std::int64_t high = 0;
    for (const Share& share : shares_of(cut, unit)) {
      low = std::min(low, leaf.regions[share.region].source_of(share.first));
      high = std::max(high, leaf.regions[share.region].source_of(share.last - 1));
    }
    unit.decoded = {.offset = low * leaf.item_size, .size = (high + 1 - low) * leaf.item_size};
    unit.stored = {.offset = offset + (unit.decoded.offset - origin), .size = unit.decoded.size};
  }
  return cut;
}

}  // namespace

Units touched_blocks(const Leaf& leaf, std::span<const Share> wanted, UnitKind kind,
                     std::uint64_t block_size) {
  const auto per_block = static_cast<std::int64_t>(block_size / leaf.item_size);
  std::vector<std::pair<std::int64_t, Share>> found;
  for (const auto& [index, begin, end] : wanted) {
    const Region& region = leaf.regions[index];
    for (std::int64_t first = begin; first < end;) {
      const std::int64_t block = region.source_of(first) / per_block;
      const std::int64_t last = std::min(end, region.count_before((block + 1) * per_block));
      found.emplace_back(block, Share{.region = index, .first = first, .last = last});
      first = last;
    }
  }
  if (wanted.size() > 1) std::ranges::sort(found, {}, [](auto& f) { return f.first; });

  Units cut;
  cut.units.reserve(found.size());
  cut.shares.reserve(found.size());
  for (const auto& [block, share] : found) {
    const std::uint64_t offset = block * block_size;
    if (cut.units.empty() || cut.units.back().decoded.offset != offset) {
      cut.units.push_back(
          {.kind = kind,
           .decoded = {.offset = offset, .size = std::min(block_size, leaf.decoded_size - offset)},
           .first_share = cut.shares.size()});
    }
    ++cut.units.back().share_count;
    cut.shares.push_back(share);
  }
  return cut;
}

Units plain_units(const Leaf& leaf, std::uint64_t offset) {
  return touched_pages(leaf, whole_regions(leaf), 0, offset, leaf.cache_key.empty());
}

Units decoded_pages(const Leaf& leaf, const Unit& unit, std::span<const Share> shares) {
  return touched_pages(leaf, shares, unit.decoded.offset, 0, true);
}

Units block_units(const Leaf& leaf, std::span<const ByteRange> blocks) {
  const std::uint64_t block_size = leaf.blosc.block_size;
  Units cut = touched_blocks(leaf, whole_regions(leaf), UnitKind::block, block_size);
  for (Unit& unit : cut.units) {
    unit.stored = blocks[unit.decoded.offset / block_size];
    unit.stored.offset += leaf.extent.offset;
    // Blosc stores raw what does not shrink, so anything beyond this is a gap before the next
    // block.
    unit.stored.size = std::min(unit.stored.size, (2 * block_size) + kKiB);
  }
  std::ranges::sort(cut.units, {}, [](const Unit& unit) { return unit.stored.offset; });
  return cut;
}

Units chunk_unit(const Leaf& leaf) {
  return {.units = {{.kind = UnitKind::chunk,
                     .stored = leaf.extent,
                     .decoded = {.offset = 0, .size = leaf.decoded_size},
                     .share_count = leaf.regions.size()}},
          .shares = whole_regions(leaf)};
}

Units fill_units(const Leaf& leaf) {
  const auto most = static_cast<std::int64_t>(ceil_div(kFillSize, leaf.item_size));
  const ByteRange element{.offset = 0, .size = leaf.item_size};
  Units cut;
  for (std::size_t index = 0; index < leaf.regions.size(); ++index) {
    const std::int64_t count = leaf.regions[index].count;
    for (std::int64_t first = 0; first < count; first += most) {
      cut.units.push_back({.kind = UnitKind::plain,
                           .stored = element,
                           .decoded = element,
                           .first_share = cut.shares.size(),
                           .share_count = 1});
      cut.shares.push_back(
          {.region = index, .first = first, .last = std::min(count, first + most)});
    }
  }
  return cut;
}

}  // namespace zj
