// The scratch of a long LZ4 block.
//
// The input is cut into segments at aligned addresses. Those form spans, spans form windows, and
// windows form groups. A position counts from the first segment, up to 15 bytes before the input.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/lz4.hpp"
#include "gpu/kernels/decode/split/batch.hpp"

namespace zj::decode::lz4 {

inline constexpr std::uint32_t kSegment = 16;
inline constexpr std::uint32_t kSpanSegments = 16;
inline constexpr std::uint32_t kSpan = kSpanSegments * kSegment;
inline constexpr std::uint32_t kWindow = kSegment * kThreads;
inline constexpr std::uint32_t kGroupWindows = 64;
inline constexpr std::uint32_t kGroup = kGroupWindows * kWindow;
/// A token whose lengths have no byte of 255 ends less than this far behind its window.
inline constexpr std::uint32_t kOverhang = QuickCursor::kOverhang;
/// Beyond every stream. A walk ends here at a malformed token.
inline constexpr std::uint32_t kNowhere = ~0U;

/// A bit for each byte that is 255, and so lets a length go on.
ZJ_TEAM std::uint32_t full_bytes(const Quad& quad) {
  std::uint32_t bits = 0;
  ZJ_UNROLL
  for (std::uint32_t i = 0; i < 4; ++i) {
    const std::uint32_t word = quad.words[i];
    const std::uint32_t tops = ((word & 0x7F7F7F7FU) + 0x01010101U) & word & 0x80808080U;
    bits |= ((tops * 0x00204081U) >> 28U) << (4 * i);
  }
  return bits;
}

ZJ_TEAM std::uint32_t trailing_ones(std::uint32_t bits) { return count_ones(bits & ~(bits + 1)); }

/// Where a walk goes on, in 16 bits: a position from the start of its window, or else a token of
/// the window that has to be read from the input. A position is held as its index in an array of
/// padded segments, in which threads use different banks.
struct Exit {
  static constexpr std::uint32_t kRow = kSegment + 2;
  static constexpr std::uint32_t kUnread = 0x10000 - kWindow;
  static constexpr std::uint32_t kFurthest = (kUnread / kRow * kSegment) - 1;

  ZJ_TEAM static std::uint32_t to(std::uint32_t at) {
    return at + ((kRow - kSegment) * (at / kSegment));
  }
  ZJ_TEAM static std::uint32_t position(std::uint32_t exit) {
    return exit - ((kRow - kSegment) * (exit / kRow));
  }
};

/// A sequence that ends in the window where it starts. A byte of input makes at most 255 of output.
struct PackedSequence {
  static constexpr unsigned kPositionBits = 12;
  static_assert(kWindow == 1U << kPositionBits);

  std::uint32_t packed;

  ZJ_TEAM static PackedSequence of(std::uint32_t start, std::uint32_t literals_at) {
    return {(start << kPositionBits) | literals_at};
  }
  /// Both count from those of the window.
  [[nodiscard]] ZJ_TEAM std::uint32_t start() const { return packed >> kPositionBits; }
  [[nodiscard]] ZJ_TEAM std::uint32_t literals_at() const { return packed % kWindow; }
};

/// The sequences replace the exits, once the way through the windows is known.
union alignas(16) WindowTable {
  static constexpr std::uint32_t kMostSequences = (kWindow / 3) + 1;

  /// Where a walk from each position leaves the window.
  std::uint16_t exits[kWindow];
  struct {
    /// Of the last, only the start.
    PackedSequence packed[kMostSequences];
    std::uint16_t literals[kMostSequences];
  } sequences;
};

struct alignas(16) Window {
  /// The last token that starts in it, which may be of any length.
  Token last;
  /// How many do.
  std::uint32_t count;
  /// The positions of the first of them, and of the token behind the last.
  std::uint32_t entry;
  std::uint32_t next;
  /// 255 for each span that is all 255.
  alignas(16) std::uint8_t full[kWindow / kSpan];
};

/// A walk from one position leaves its group at the other, unless that is `kNowhere`.
struct alignas(8) Shortcut {
  std::uint32_t from;
  std::uint32_t to;
};

struct alignas(16) Group {
  static constexpr std::uint32_t kShortcuts = 2 * kThreads;

  /// One for each position that a short token can enter at. The targets of long tokens share the
  /// rest, and one that loses its place costs only time.
  Shortcut shortcuts[kShortcuts];
  /// The position of its first token.
  std::uint32_t entry;

  ZJ_TEAM Shortcut& shortcut_for(std::uint32_t position) {
    const std::uint32_t at = position % kGroup;
    return shortcuts[at < kOverhang ? at : kOverhang + (at % (kShortcuts - kOverhang - 1))];
  }
};

class BlockTables {
 public:
  ZJ_HOST_DEVICE static std::size_t size(std::size_t blocks, std::size_t size, std::size_t stored) {
    const std::size_t windows = window_room(blocks, size, stored);
    return (windows * (sizeof(WindowTable) + sizeof(Window))) +
           (group_room(blocks, windows) * (sizeof(Group) + (kGroupWindows * sizeof(*starts))));
  }

  ZJ_TEAM explicit BlockTables(const SplitStream& stream)
      : input{.data = in_global_memory(stream.input.data), .size = stream.input.size},
        skew(misalignment(input.data, 16)) {
    const auto room =
        static_cast<std::uint32_t>(window_room(1, stream.output.capacity, input.size));
    const std::uint32_t needed = ceil_div(end(), kWindow);
    window_count = needed <= room && input.size > 0 ? needed : 0;
    tables = reinterpret_cast<WindowTable*>(in_global_memory(stream.scratch));
    windows = reinterpret_cast<Window*>(tables + room);
    groups = reinterpret_cast<Group*>(windows + room);
    starts = reinterpret_cast<std::uint32_t*>(groups + group_room(1, room));
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t end() const { return skew + input.size; }
  [[nodiscard]] ZJ_TEAM std::uint32_t group_count() const {
    return ceil_div(window_count, kGroupWindows);
  }

  /// Reads the token at a position in the input, and returns the position of the next.
  ZJ_TEAM std::uint32_t read(std::uint32_t position, Token& token) const {
    if (position - skew >= input.size) return kNowhere;
    SafeCursor cursor(input, position - skew, FullSpans{.windows = windows, .skew = skew});
    token = Lz4::parse(cursor);
    return cursor.next() != 0 ? skew + cursor.next() : kNowhere;
  }

  /// Whether a token at a position is worth a guess. Each byte of a long length reads as the start
  /// of a long token, and few true ones follow three bytes of 255.
  [[nodiscard]] ZJ_TEAM bool is_likely(std::uint32_t position) const {
    const std::uint32_t at = position - skew;
    if (at >= input.size) return false;
    return at < 3 || (input.data[at - 1] & input.data[at - 2] & input.data[at - 3]) != 255;
  }

  /// Walks from a position until it has left its group, and calls `enter(position)` with the first
  /// of each window on the way. Returns where it got to. A guess gives up at an unlikely token.
  ZJ_TEAM std::uint32_t cross_group(std::uint32_t position, bool guess, auto enter) const {
    const std::uint32_t stop = least(end(), (position / kGroup * kGroup) + kGroup);
    while (position < stop) {
      enter(position);
      const std::uint32_t origin = position / kWindow * kWindow;
      const std::uint32_t exit = tables[position / kWindow].exits[position % kWindow];
      if (exit < Exit::kUnread) {
        position = origin + Exit::position(exit);
      } else {
        position = origin + exit - Exit::kUnread;
        Token unused{};
        position = guess && !is_likely(position) ? kNowhere : read(position, unused);
      }
    }
    return position;
  }

  Input input;
  std::uint32_t skew;
  /// 0 if the input is empty, or too long for its output.
  std::uint32_t window_count;
  WindowTable* tables;
  Window* windows;
  Group* groups;
  /// For each window the size of its sequences, and later their start in the output.
  std::uint32_t* starts;

 private:
  /// Passes over the length of a run of megabytes a window at a time.
  struct FullSpans {
    const Window* windows;
    std::uint32_t skew;

    [[nodiscard]] ZJ_TEAM std::uint32_t count(Input input, std::uint32_t at) const {
      if (at >= input.size) return 0;
      const std::uint32_t position = skew + at;
      if (position % kSpan == 0) {
        const Quad spans = load<Quad>(windows[position / kWindow].full);
        const std::uint32_t full = trailing_ones(full_bytes(spans) >> (position % kWindow / kSpan));
        if (full > 0) return full * kSpan;
      }
      const Quad quad = quad_at(input, static_cast<std::int32_t>(at - (position % kSegment)));
      return trailing_ones(full_bytes(quad) >> (position % kSegment));
    }
  };

  /// No valid block is longer than its output by more than a 255th and a few bytes.
  ZJ_HOST_DEVICE static std::size_t window_room(std::size_t blocks, std::size_t size,
                                                std::size_t stored) {
    const std::size_t longest = size + (size / 128);
    return (2 * blocks) + ((stored < longest ? stored : longest) / kWindow);
  }
  ZJ_HOST_DEVICE static std::size_t group_room(std::size_t blocks, std::size_t windows) {
    return blocks + (windows / kGroupWindows);
  }
};

}  // namespace zj::decode::lz4
