// How a long Deflate stream is cut into pieces, and what the passes keep of each.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_header.hpp"
#include "gpu/kernels/decode/split/batch.hpp"

namespace zj::decode::deflate {

/// Positions are in bits, and must fit 32 with room to spare.
inline constexpr std::uint32_t kLargestSplitInput = 511 * kMiB;
/// Segments divide the whole input, whatever its blocks.
inline constexpr std::uint32_t kSplitSegmentBits = 256;
inline constexpr std::uint32_t kMostSegments = 4 * kThreads;
/// A piece within a block is decoded from so many segments earlier, to fall into step.
inline constexpr std::uint32_t kLeadSegments = 32;
/// The output for which a pass over the pieces has a team, in tiles.
inline constexpr std::uint32_t kTilesPerPiece = 8;
/// The input that a team searches at once.
inline constexpr std::uint32_t kRegionBytes = 16 * kKiB;
inline constexpr std::uint32_t kRegionSegments = 8 * kRegionBytes / kSplitSegmentBits;

/// From the byte that has a position on.
ZJ_TEAM Input input_from(Input input, std::uint32_t position) {
  return input.from(least(position / 8, input.size));
}

ZJ_TEAM std::uint32_t word_at(Input input, std::uint32_t position) {
  return bits_at(input_from(input, position), static_cast<std::int32_t>(position % 8));
}

/// All that decides how a stream goes on. A stored block is known by the position of its length.
struct Place {
  std::uint32_t position = 0;
  /// Where its block starts. Within a fixed block, where that does not matter, it is 0.
  std::uint32_t header = 0;
  /// Reserved at a fault, and at the end.
  BlockType type = BlockType::reserved;
  /// With the reserved type, that the stream has ended as it should.
  bool last = false;

  /// It passes over an empty stored block, which is what a flush leaves.
  ZJ_TEAM static Place of_block(Input input, std::uint32_t position) {
    const Place place = of_header(input, position);
    return place.is_flush(input) ? of_header(input, place.position + 32) : place;
  }

  ZJ_TEAM static Place of_header(Input input, std::uint32_t position) {
    const std::uint32_t bits = word_at(input, position);
    const auto type = static_cast<BlockType>(low_bits(bits >> 1U, 2));
    if (type == BlockType::stored) position = round_up(position + 3, 8U);
    if (type == BlockType::reserved || position >= 8 * input.size) return {};
    return {.position = position, .header = position, .type = type, .last = bits % 2 != 0};
  }

  /// Later in the same block.
  [[nodiscard]] ZJ_TEAM Place moved(Input input, std::uint32_t to) const {
    if (to >= 8 * input.size) return {};
    return {.position = to,
            .header = type == BlockType::fixed ? 0 : header,
            .type = type,
            .last = last};
  }

  /// What follows if its block ends at `end`.
  [[nodiscard]] ZJ_TEAM Place behind(Input input, std::uint32_t end) const {
    return last ? Place{.last = ceil_div(end, 8U) == input.size} : of_block(input, end);
  }

  [[nodiscard]] ZJ_TEAM bool is_flush(Input input) const {
    return type == BlockType::stored && !last && word_at(input, position) == 0xFFFF0000;
  }
  [[nodiscard]] ZJ_TEAM bool is_coded() const {
    return type == BlockType::fixed || type == BlockType::dynamic;
  }
  [[nodiscard]] ZJ_TEAM bool is(const Place& other) const {
    return position == other.position && header == other.header && type == other.type &&
           last == other.last;
  }
};

/// A stored block starts with its length, and then the complement of that.
ZJ_TEAM bool are_stored_lengths(std::uint32_t word) {
  return low_bits(~word ^ (word >> 16U), 16) == 0;
}

/// Where the stored block ends whose length is at `position`, or 0 if there is none.
ZJ_TEAM std::uint32_t end_of_stored(Input input, std::uint32_t position) {
  const std::uint32_t lengths = word_at(input, position);
  const std::uint32_t end = (position / 8) + 4 + low_bits(lengths, 16);
  return are_stored_lengths(lengths) && end <= input.size ? 8 * end : 0;
}

/// What the symbols that start in a segment make, and how far into it the first starts.
struct Mark {
  std::uint32_t packed;

  ZJ_TEAM void add(std::uint32_t length) { packed += (length << 16U) + (length > 1 ? 256 : 0); }
  [[nodiscard]] ZJ_TEAM std::uint32_t entry() const { return low_bits(packed, 8); }
  [[nodiscard]] ZJ_TEAM std::uint32_t matches() const { return low_bits(packed >> 8U, 8); }
  [[nodiscard]] ZJ_TEAM std::uint32_t bytes() const { return packed >> 16U; }
};
// A match takes two bits at least.
static_assert(kSplitSegmentBits <= 256 && kSplitSegmentBits / 2 * 258 < 1U << 16U);

struct Yield {
  std::uint32_t bytes = 0;
  std::uint32_t matches = 0;

  ZJ_TEAM Yield operator+(Yield later) const {
    return {.bytes = least(bytes + later.bytes, kLargestStream + 1),
            .matches = matches + later.matches};
  }
};

/// A stored block, or as much of a coded one as a team takes at once. It is a guess until a piece
/// that is known to be true leads to it.
struct alignas(16) Piece {
  CodeLengths lengths;
  Place from;
  Place to;
  /// It has the symbols that start in this range. The ranges of listed pieces ascend.
  std::uint32_t begin;
  std::uint32_t limit;
  /// Of its first symbol, or 0 if it has none.
  std::uint32_t entry;
  /// Where it left its block unfinished when it was first counted, or 0.
  std::uint32_t handover;
  std::uint32_t segments;
  /// An earlier piece may have symbols in its first segment too.
  Mark first_mark;
  Yield yield;
  Yield before;
  bool is_true;

  /// Keeps the lengths of its codes as they are.
  ZJ_TEAM void reset(Place place, std::uint32_t new_limit) {
    from = place;
    to = {};
    begin = place.position;
    limit = new_limit;
    entry = handover = segments = 0;
    yield = {};
    is_true = false;
  }

  /// Reads the header of its block. That settles all about a piece that has no symbols.
  ZJ_TEAM void open(Input input) {
    const Place place = from;
    if (place.type == BlockType::stored) {
      const std::uint32_t end = end_of_stored(input, place.position);
      if (end == 0) return;
      yield.bytes = ((end - place.position) / 8) - 4;
      to = place.behind(input, end);
      return;
    }
    std::uint32_t first = place.header + 3;
    if (place.type == BlockType::fixed) {
      lengths.fix();
    } else {
      HeaderReader header(input_from(input, first), static_cast<std::int32_t>(first % 8));
      if (!header.read([&](std::uint32_t i, std::uint32_t word) { lengths.words[i] = word; }))
        return;
      first = (first / 8 * 8) + header.position();
    }
    first = most(first, place.position);
    if (first < limit) {
      entry = first;
    } else {
      to = place.moved(input, first);
    }
  }
};

/// A stored block's bytes, by their positions.
struct StoredRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  /// The longer.
  ZJ_TEAM StoredRange operator+(StoredRange other) const {
    return other.end - other.begin > end - begin ? other : *this;
  }
};

/// What the search finds in `kRegionBytes` of the input.
struct Region {
  static constexpr std::uint32_t kMostStarts = kRegionSegments - 3;

  /// The longest that starts in it, and that another stored block follows.
  StoredRange stored;
  std::uint32_t count;
  /// Twice the position in the region, plus 1 for a stored block.
  std::uint32_t starts[kMostStarts];
};
static_assert(sizeof(Region) == kRegionSegments * sizeof(Mark));

/// The scratch of a stream.
struct StreamTables {
  struct alignas(Piece) Counts {
    /// The pieces that the search gave. Those that it missed follow them.
    std::uint32_t listed;
    std::uint32_t matches;
  };

  /// Encoders cut blocks far longer than this, unless they are flushed all the time.
  static constexpr std::size_t kBytesPerPiece = 2 * kKiB;
  static constexpr std::size_t kSparePieces = 32;

  ZJ_HOST_DEVICE static std::size_t piece_room(std::size_t streams, std::size_t size) {
    return (streams * kSparePieces) + (size / kBytesPerPiece);
  }
  ZJ_HOST_DEVICE static std::size_t mark_room(std::size_t streams, std::size_t stored) {
    return (streams + (stored / kRegionBytes)) * kRegionSegments;
  }
  /// A match makes three bytes at least, and takes two bits.
  ZJ_HOST_DEVICE static std::size_t match_room(std::size_t streams, std::size_t size,
                                               std::size_t stored) {
    return 8 * ((2 * streams) + (size / 24 < stored / 2 ? size / 24 : stored / 2));
  }

  ZJ_TEAM explicit StreamTables(const SplitStream& stream)
      : counts(reinterpret_cast<Counts*>(stream.scratch)),
        pieces(reinterpret_cast<Piece*>(counts + 1)),
        marks(reinterpret_cast<std::uint32_t*>(pieces + piece_room(1, stream.output.capacity))),
        ends(marks + mark_room(1, stream.input.size)),
        distances(reinterpret_cast<std::uint16_t*>(
            ends + match_room(1, stream.output.capacity, stream.input.size))) {}

  /// Until pieces are counted, these lie in the place of the marks.
  [[nodiscard]] ZJ_TEAM Region* regions() const { return reinterpret_cast<Region*>(marks); }

  Counts* counts;
  Piece* pieces;
  /// A `Mark` for each segment.
  std::uint32_t* marks;
  /// 0, and then where each match ends in the output. Its last byte there holds its length less 3.
  std::uint32_t* ends;
  std::uint16_t* distances;
};

}  // namespace zj::decode::deflate
