// Finds long repeats that lie further back than the links reach.
//
// Each piece of a block has an anchor: the position where a hash of the 32 bytes before it is
// greatest. That depends only on the values, so copies share most of their anchors however they are
// aligned. One pass lists the anchors, and the next looks each up among those of the window.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {

/// In a block of bit planes, the links reach through every plane.
ZJ_TEAM bool has_anchors(const Options& options, const Block& block) {
  return block.stream_size > (options.bit_planes ? kBlockSize : kShortStream);
}

struct Anchor {
  static constexpr std::uint32_t kBytes = 32;

  /// A hash of the bytes, above the offset of their last in its piece.
  std::uint32_t packed;

  [[nodiscard]] ZJ_TEAM std::uint32_t hash() const { return packed / kPiece; }
  /// In the block.
  [[nodiscard]] ZJ_TEAM std::uint32_t end(std::uint32_t piece) const {
    return (piece * kPiece) + (packed % kPiece) + 1;
  }
  /// They last until the parse.
  ZJ_TEAM static Anchor* of(const Block& block) {
    return reinterpret_cast<Anchor*>(block.second_half());
  }
};

struct FindAnchors {
  using Memory = NoMemory;
  static constexpr const char* kName = "anchor";

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const EncodeBatch& batch,
                          const Block& block, Block& /*row*/) {
    if (!has_anchors(batch.options, block)) return;
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t piece = thread; piece < block.size / kPiece; piece += kThreads) {
        Anchor::of(block)[piece] = find(block.window(), piece * kPiece);
      }
    });
  }

 private:
  ZJ_TEAM static Anchor find(Window window, std::uint32_t first) {
    // Twice an odd number, so that a byte leaves the hash after 32 more.
    constexpr std::uint32_t kFactor = 0x9E3779B6U;
    std::uint32_t hash = 0;
    std::uint32_t greatest = 0;
    ZJ_NO_UNROLL
    for (std::uint32_t at = 0 - Anchor::kBytes; at != kPiece; at += 16) {
      const Quad bytes = as_quad(window.words_at<2>(first + at));
      std::uint32_t best = 0;
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < 16; ++i) {
        hash = (hash * kFactor) + low_bits(bytes.words[i / 4] >> (8 * (i % 4)), 8);
        best = most(best, (hash / kPiece * kPiece) | i);
      }
      if (at < kPiece) greatest = most(greatest, best | at);
    }
    // The greatest hashes are much alike, so the bytes get another.
    const std::uint32_t offset = greatest % kPiece;
    std::uint64_t mixed = 0;
    for (const auto word : window.words_at<4>(first + offset + 1 - Anchor::kBytes).words) {
      mixed = (mixed ^ (mixed >> 32U) ^ word) * 0x9E3779B97F4A7C15U;
    }
    return {static_cast<std::uint32_t>((mixed >> 40U) * kPiece) | offset};
  }
};

/// Gives each piece its `Hint`, and links where its copies start, so that the parse looks there.
template <class Format>
class FindRepeats {
  static constexpr std::uint32_t kSlots = 4 * kPieces;
  /// A piece that finds nothing tries the distances of so many later ones.
  static constexpr std::uint32_t kBorrowed = 32;
  static constexpr std::uint32_t kNearest = 16 * kKiB;

 public:
  static constexpr const char* kName = "repeat";

  struct Memory {
    /// The rest of a hash, and the block's first piece that has it, reversed.
    std::uint32_t wanted[kSlots];
    /// Where in the stream the latest such anchor of an earlier block ends, or 0.
    std::uint32_t found[kSlots];
    std::uint32_t distances[kPieces + kBorrowed];
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    if (!has_anchors(batch.options, block)) return;
    const Anchor* anchors = Anchor::of(block);
    const std::uint32_t pieces = block.size / kPiece;
    const auto for_each = [&](std::uint32_t count, auto step) {
      team.each([&](std::uint32_t thread) {
        for (std::uint32_t i = thread; i < count; i += kThreads) step(i);
      });
    };
    for_each(kSlots, [&](std::uint32_t i) { memory.wanted[i] = memory.found[i] = 0; });
    for_each(pieces, [&](std::uint32_t piece) {
      const std::uint32_t hash = anchors[piece].hash();
      raise_to(memory.wanted[hash % kSlots], (hash / kSlots * kPieces) + (kPieces - 1 - piece));
    });
    const std::uint32_t earlier = least(block.position, Format::kFarthest) / kBlockSize;
    for_each(earlier * kPieces, [&](std::uint32_t i) {
      const std::uint32_t back = 1 + (i / kPieces);
      const Anchor anchor = Anchor::of(*(&row - back))[i % kPieces];
      if (!is_wanted(memory, anchor)) return;
      raise_to(memory.found[anchor.hash() % kSlots],
               block.position - (back * kBlockSize) + anchor.end(i % kPieces));
    });
    const bool any = team.any([&](std::uint32_t thread) {
      std::uint32_t all = 0;
      for (std::uint32_t i = thread; i < kPieces + kBorrowed; i += kThreads) {
        all |= memory.distances[i] = i < pieces ? distance_of(memory, block, i) : 0;
      }
      return all != 0;
    });
    if (!any) return;
    for_each(ceil_div(block.size, kPiece), [&](std::uint32_t piece) {
      std::uint32_t lender = piece;
      while (lender < piece + kBorrowed && memory.distances[lender] == 0) ++lender;
      const std::uint32_t distance = memory.distances[lender];
      const bool repeats = distance - 1 < block.position + ((piece + 1) * kPiece) &&
                           link_copies(block, piece * kPiece, distance);
      block.hints()[piece] = repeats ? distance : 0;
    });
    serially(team, [&] { row.has_hints = true; });
  }

 private:
  ZJ_TEAM static bool is_wanted(const Memory& memory, Anchor anchor) {
    return memory.wanted[anchor.hash() % kSlots] / kPieces == anchor.hash() / kSlots;
  }

  /// At which the bytes of a piece's anchor repeat, or 0.
  ZJ_TEAM static std::uint32_t distance_of(const Memory& memory, const Block& block,
                                           std::uint32_t piece) {
    const Anchor* anchors = Anchor::of(block);
    if (!is_wanted(memory, anchors[piece])) return 0;
    const std::uint32_t slot = anchors[piece].hash() % kSlots;
    const std::uint32_t first = kPieces - 1 - (memory.wanted[slot] % kPieces);
    const std::uint32_t end = anchors[piece].end(piece);
    if (first == piece && memory.found[slot] == 0) return 0;
    const std::uint32_t distance = first == piece ? block.position + end - memory.found[slot]
                                                  : end - anchors[first].end(first);
    if (distance < kNearest || distance > Format::kFarthest) return 0;
    return same_before(block.window(), end, distance, Anchor::kBytes) == Anchor::kBytes ? distance
                                                                                        : 0;
  }

  /// Sees that a piece has a link wherever whole words start to repeat, and returns whether any do.
  ZJ_TEAM static bool link_copies(const Block& block, std::uint32_t first, std::uint32_t distance) {
    const Window window = block.window();
    std::uint32_t same = 0;
    ZJ_NO_UNROLL
    for (std::uint32_t at = 0; at < kPiece && first + at + 16 <= block.size; at += 16) {
      const Quad own = as_quad(window.words_at<2>(first + at));
      const Quad earlier = as_quad(window.words_at<2>(first + at - distance));
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < 4; ++i) {
        same |= (own.words[i] == earlier.words[i] ? 1U : 0U) << ((at / 4) + i);
      }
    }
    for (std::uint32_t starts = same & ~(same << 1U); starts != 0; starts &= starts - 1) {
      const std::uint32_t at = first + (4 * lowest_one(starts));
      if (block.links().near_at(at) == 0) block.links().set_near(at, 1);
    }
    return same != 0;
  }
};

}  // namespace zj::encode
