#pragma once

#include <cstdint>
#include <vector>

#include "codec/chain.hpp"
#include "plan/region.hpp"

namespace zj {

class ObjectWrite;

/// Where the elements of a leaf come from that a write does not give.
enum class Background : std::uint8_t { none, fill, stored };

/// A chunk that is encoded as one: a whole stored object, or an inner chunk of a shard.
struct LeafWrite {
  ObjectWrite* object = nullptr;
  /// Its number in the shard's index.
  std::size_t entry = 0;
  /// Its box in the array.
  Shape origin;
  Shape shape;
  /// Their `destination` is the caller's source.
  std::vector<Region> regions;
  std::uint64_t size = 0;
  Background background = Background::none;
  /// Whether the write gives all its elements that lie inside the array.
  bool replaced = false;
  /// Where its elements are in its group's memory, in stored order.
  std::uint64_t slot = 0;
};

/// Leaves that are gathered and encoded together, in the order of their objects.
struct LeafGroup {
  static constexpr std::uint64_t kSlotAlignment = 64;

  std::vector<LeafWrite> leaves;
  std::uint64_t size = 0;

  void add(LeafWrite leaf) {
    leaf.slot = size;
    size += round_up(leaf.size, kSlotAlignment);
    leaves.push_back(std::move(leaf));
  }
};

}  // namespace zj
