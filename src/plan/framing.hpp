// Where the streams of a fetched unit lie, so that a GPU can decode it without the host seeing its
// bytes again.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/framing_probe.hpp"
#include "plan/units.hpp"

namespace zj {

/// All offsets count from the start of the unit's stored bytes, and have been checked against them.
struct Framing {
  struct Stream {
    StreamCodec codec;
    /// Its `decoded_size` is exact, unless the part is `joined`.
    Frame frame;
  };
  /// Raw bytes at `offset`, or the outputs of `count` streams, one after another.
  struct Piece {
    std::uint64_t offset = 0;
    std::size_t first_stream = 0;
    std::size_t count = 0;
    /// The streams' sizes are only bounds, so their outputs must be joined after decoding.
    bool joined = false;
  };
  /// Decoded bytes that are shuffled as one, in `count` pieces of equal size.
  struct Block {
    ByteRange decoded;
    std::size_t first_piece;
    std::size_t count;
    Shuffle shuffle;
    std::uint32_t typesize;
  };

  std::vector<Stream> streams;
  std::vector<Piece> pieces;
  /// In decoded order. All but the last have one size.
  std::vector<Block> blocks;
  /// Where an element's bytes lie in several blocks, the blocks are first flattened into the whole
  /// chunk, and this is the element size of the shuffle that remains, or 1. Otherwise it is 0.
  std::uint32_t flattened_shuffle = 0;
};

/// Fills `framing` for a unit that is not plain, whose chain has a decode program. Returns false
/// unless a GPU can surely decode it; the host must then read it, or say what is wrong with it.
/// Throws on a failed checksum or a bad Blosc table.
///
/// With the `results` of the unit's probe, it reads nothing at `stored`, which may be on a GPU. It
/// then also returns false for a stream of several zstd frames.
[[nodiscard]] bool find_framing(const Leaf& leaf, const Unit& unit, ConstBytes stored,
                                Framing& framing, std::span<const ProbeResult> results = {});

/// Its pointers are the caller's to set, and a plain unit's finds nothing. There is none for a unit
/// that the host must see: one under a checksum, or with a table of its own.
[[nodiscard]] std::optional<Probe> probe_for(const Leaf& leaf, const Unit& unit);

}  // namespace zj
