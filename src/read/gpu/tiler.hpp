#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "plan/units.hpp"
#include "read/gpu/device_batch.hpp"

namespace zj {

/// Writes a batch's placement tables.
class Tiler {
 public:
  explicit Tiler(DeviceBatch& batch) : batch_(batch) {}

  /// Returns the block's index. `decoded` is its range in a chunk of `item_size` bytes per element.
  std::size_t add_block(std::span<const Address> parts, ByteRange decoded, std::uint64_t item_size,
                        Shuffle shuffle = Shuffle::none, std::uint32_t typesize = 1);
  /// Places shares of a leaf that lie in a block.
  void place(std::size_t block, const Leaf& leaf, std::span<const Share> shares);
  /// Copies a block that was added with an item size of 1, unshuffled, to `chunk` plus its offset.
  void copy(TilePass pass, std::size_t block, Address chunk);

 private:
  struct Known {
    std::size_t target;
    bool aligned;
  };

  Known target_of(const Leaf& leaf, const Region& region);
  void add_conversion(const Region& region, Target& target);
  void add_tiles(TilePass pass, Tile tile, std::int64_t last);

  DeviceBatch& batch_;
  std::unordered_map<const Region*, Known> targets_;
  /// Where each conversion's steps and scales start.
  std::unordered_map<const Conversion*, std::pair<std::size_t, std::size_t>> conversions_;
};

}  // namespace zj
