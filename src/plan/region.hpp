#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/addressing.hpp"
#include "plan/chunk_list.hpp"

namespace zj {

/// Elements of one decoded chunk and where they go, numbered so that their position in the chunk
/// never falls. Any byte range of the chunk therefore holds one run of numbers, which is what lets
/// a chunk be fetched, decoded and placed a block at a time.
struct Region {
  std::uint8_t* destination = nullptr;
  /// The position of element 0 in the chunk.
  std::int64_t source = 0;
  std::int64_t channel = 0;
  /// Null where elements are copied as they are.
  const Conversion* conversion = nullptr;
  std::int64_t count = 1;
  /// At least one.
  std::vector<RegionDim> dims;
  std::vector<Pick> picks;

  /// The offsets of element `item` from `source`, `destination` and `channel`.
  [[nodiscard]] Pick locate(std::int64_t item) const {
    return zj::locate(dims.data(), static_cast<std::uint32_t>(dims.size()), picks.data(), item);
  }
  [[nodiscard]] std::int64_t source_of(std::int64_t item) const {
    return source + locate(item).source;
  }
  /// Whether the elements `first` to `last`, exclusive, of `size` bytes each, are copied as they
  /// are and lie side by side in both the chunk and the destination.
  [[nodiscard]] bool is_run(std::int64_t first, std::int64_t last, std::int64_t size) const {
    const RegionDim& inner = dims.back();
    return conversion == nullptr && inner.first_pick == RegionDim::kEven &&
           inner.stride.source == 1 && inner.stride.destination == size &&
           first / inner.count == (last - 1) / inner.count;
  }
  /// Whether every address in the destination suits whole words, for elements of `size` bytes.
  [[nodiscard]] bool is_aligned(std::uint64_t size) const;
  /// How many of the elements lie before `position` in the chunk.
  [[nodiscard]] std::int64_t count_before(std::int64_t position) const;
};

/// The regions of a chunk whose dimension k, as stored, is dimension `order[k]` of the array.
std::vector<Region> chunk_regions(const TouchedChunk& chunk, std::span<const int> order);

/// Regions that copy a single element, at position 0, to everything wanted of `chunk`.
std::vector<Region> fill_regions(const TouchedChunk& chunk);

}  // namespace zj
