// The last step of planning: a chunk's regions become the byte ranges that hold them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codec/framing/blosc_frame.hpp"
#include "plan/region.hpp"
#include "view/array.hpp"

namespace zj {

/// A chunk that is not read as a shard, and what is wanted of it.
struct Leaf {
  /// Null for a constant.
  const Array* array = nullptr;
  const CodecChain* chain = nullptr;
  /// The key of the chunk, or of the shard that holds it.
  std::string key;
  /// Names this version of the chunk in the caches; empty if it is not to be cached.
  std::string cache_key;
  /// Its bytes under that key.
  ByteRange extent;
  /// As stored, after transposes.
  Shape shape;
  /// These four describe the elements as placement takes them, before any filters.
  std::uint64_t item_size = 0;
  std::uint64_t decoded_size = 0;
  std::uint32_t swap_unit = 1;
  std::span<const FilterStep> filters;
  std::vector<Region> regions;
  /// Set for a chunk that is read by its blocks.
  BloscHeader blosc;
};

/// The elements `first` to `last`, exclusive, of a leaf's region.
struct Share {
  std::size_t region;
  std::int64_t first;
  std::int64_t last;
};

enum class UnitKind : std::uint8_t {
  plain,  ///< decoded bytes, as they are stored
  block,  ///< one Blosc block
  chunk,  ///< a whole chunk, for its codec chain
};

/// Stored bytes that decode on their own to whole elements.
struct Unit {
  UnitKind kind;
  /// Under the leaf's key.
  ByteRange stored;
  /// In the decoded chunk.
  ByteRange decoded;
  /// Its run in the list of shares that comes with it.
  std::size_t first_share = 0;
  std::size_t share_count = 0;
};

struct Units {
  /// By stored offset.
  std::vector<Unit> units;
  std::vector<Share> shares;
};

template <class Owner>
std::span<const Share> shares_of(const Owner& owner, const Unit& unit) {
  return std::span(owner.shares).subspan(unit.first_share, unit.share_count);
}

/// One unit for each block of `block_size` bytes that `wanted` touches, with its decoded range and
/// its shares. The cost is that of the touched blocks, however many there are in between.
Units touched_blocks(const Leaf& leaf, std::span<const Share> wanted, UnitKind kind,
                     std::uint64_t block_size);

/// The touched parts of a chunk whose decoded bytes lie from `offset` on.
Units plain_units(const Leaf& leaf, std::uint64_t offset);
/// The touched parts of a unit, in an object that holds just its decoded bytes.
Units decoded_pages(const Leaf& leaf, const Unit& unit, std::span<const Share> shares);
/// The touched blocks of a Blosc chunk whose block size is a whole number of elements. `blocks` are
/// relative to the chunk.
Units block_units(const Leaf& leaf, std::span<const ByteRange> blocks);
Units chunk_unit(const Leaf& leaf);
/// For a leaf of one element with `fill_regions`: that element, as often as keeps each unit small.
Units fill_units(const Leaf& leaf);

}  // namespace zj
