// Placement through element-wise filters, and through steps that choose. It is a kernel of its own,
// so that its registers cost other reads nothing.
#pragma once

#include "gpu/kernels/place/placement.hpp"

namespace zj {

namespace placement {

/// Adds the bytes of the numbers at `at` to `values`, which are zeros.
template <std::uint32_t kCount>
ZJ_HOST_DEVICE void load_from_planes(std::uint64_t (&values)[kCount],
                                     const std::uint8_t* const* planes, std::uint32_t item_size,
                                     const Pick* at, std::int64_t origin, std::int64_t step) {
  ZJ_UNROLL
  for (std::uint32_t j = 0; j < 8; ++j) {
    if (j == item_size) break;
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kCount; ++k) {
      values[k] |= std::uint64_t{planes[j][(origin + at[k].source) * step]} << (8 * j);
    }
  }
}

/// Likewise under any shuffle.
template <std::uint32_t kCount>
ZJ_HOST_DEVICE void load_from_block(std::uint64_t (&values)[kCount], const Block& block,
                                    const Target& target, const Pick* at, std::int64_t origin) {
  const std::uint32_t item_size = target.item_size;
  for (std::uint32_t j = 0; j < item_size; ++j) {
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kCount; ++k) {
      const std::uint64_t offset =
          ((origin + at[k].source) * item_size) + swapped(j, target.swap_unit);
      values[k] |= std::uint64_t{unshuffled_byte(block, offset)} << (8 * j);
    }
  }
}

/// As `converted`, for any steps.
ZJ_HOST_DEVICE inline std::uint64_t converted_or_chosen(const Target& target, std::int64_t channel,
                                                        std::uint64_t value) {
  for (std::uint32_t i = 0; i < target.step_count; ++i) {
    const Step& step = target.steps.get()[i];
    value = chooses(step.operation) ? convert::choose(step, target.channel + channel, value)
                                    : convert::apply(step, target.channel + channel, value);
  }
  return value;
}

}  // namespace placement

/// As `place_tile`, for any target.
ZJ_HOST_DEVICE inline void place_filtered_tile(const Tile& tile, const Target& target,
                                               const RegionDim* dims, const std::uint64_t* window,
                                               std::uint32_t thread) {
  using namespace placement;
  if (!target.filtered) {
    place_tile(tile, target, dims, window, thread);
    return;
  }
  constexpr std::uint32_t kInFlight = 4;
  const Block block = *tile.block.get();
  const bool general = tile.path == TilePath::general;
  const std::uint8_t* planes[8];
  for (std::uint32_t j = 0; j < 8; ++j) {
    planes[j] =
        j < target.item_size && !general
            ? plane_of(tile, target, block, reinterpret_cast<const std::uint8_t*>(window), j)
            : nullptr;
  }
  const std::int64_t step = step_of(tile, target);
  const std::int64_t origin = target.source - block.first - tile.origin;

  for (std::uint32_t i = thread; i < tile.count; i += kInFlight * kTileThreads) {
    std::uint64_t values[kInFlight] = {};
    Pick at[kInFlight];
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      const std::uint32_t item = i + (k * kTileThreads);
      at[k] = locate(dims, target.rank, target.picks.get(),
                     tile.first + (item < tile.count ? item : i));
    }
    if (general) {
      load_from_block(values, block, target, at, origin);
    } else {
      load_from_planes(values, planes, target.item_size, at, origin, step);
    }
    const RefusedValue refused = filter::run(target.filters.get(), target.filter_count, values);
    if (refused.step != 0) *target.refused.get() = refused;
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      if (i + (k * kTileThreads) >= tile.count) break;
      const std::uint64_t value = converted_or_chosen(target, at[k].channel, values[k]);
      std::uint8_t* to = target.destination.get() + at[k].destination;
      if (general) {
        store_le(to, value, target.converted_size);
      } else {
        store_word(to, value, target.converted_size);
      }
    }
  }
}

}  // namespace zj
