// The input of a Deflate piece in a team's memory, and the walks over it.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_codes.hpp"
#include "gpu/kernels/decode/split/deflate_pieces.hpp"

namespace zj::decode::deflate {

class Window {
 public:
  /// Where `load` puts the first bit of a segment.
  ZJ_TEAM static std::int32_t origin(Input input) {
    return static_cast<std::int32_t>(8 * misalignment(input.data, sizeof(Quad)));
  }

  /// Takes no more than `kMostSegments`. A step must follow before they are read.
  ZJ_TEAM void load(Team& team, Input input, std::uint32_t first, std::uint32_t segments) {
    constexpr std::uint32_t kTogether = 4;
    const std::int32_t at =
        static_cast<std::int32_t>(first * (kSplitSegmentBits / 8)) - (origin(input) / 8);
    const std::uint32_t count = (kQuadsPerSegment * segments) + kSpareQuads;
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t index = thread; index < count; index += kTogether * kThreads) {
        Quad quads[kTogether];
        ZJ_UNROLL
        for (std::uint32_t k = 0; k < kTogether; ++k) {
          const std::uint32_t quad = least(index + (k * kThreads), count - 1);
          quads[k] = quad_at(input, at + static_cast<std::int32_t>(16 * quad));
        }
        ZJ_UNROLL
        for (std::uint32_t k = 0; k < kTogether; ++k) {
          const std::uint32_t quad = index + (k * kThreads);
          if (quad >= count) break;
          for (std::uint32_t i = 0; i < 4; ++i) words_[padded(4 * quad) + i] = quads[k].words[i];
        }
      }
    });
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t word(std::uint32_t index) const {
    return words_[padded(index)];
  }

 private:
  static constexpr std::uint32_t kQuadsPerSegment = kSplitSegmentBits / 128;
  /// For the origin, the last symbol, and what a reader loads ahead.
  static constexpr std::uint32_t kSpareQuads = 3;
  static constexpr std::uint32_t kWords = 4 * ((kQuadsPerSegment * kMostSegments) + kSpareQuads);

  /// So that the threads' segments start in different banks.
  ZJ_TEAM static std::uint32_t padded(std::uint32_t index) { return index + (index / 32); }

  std::uint32_t words_[kWords + (kWords / 32)];
};

class WindowReader {
 public:
  ZJ_TEAM WindowReader(const Window& window, std::uint32_t position)
      : window_(window),
        position_(position),
        low_(window.word(position / 32)),
        high_(window.word((position / 32) + 1)),
        next_(window.word((position / 32) + 2)) {}

  [[nodiscard]] ZJ_TEAM std::uint32_t peek() const { return shift_down(high_, low_, position_); }

  /// Fewer than 32.
  ZJ_TEAM void skip(std::uint32_t count) {
    const std::uint32_t before = position_;
    position_ += count;
    if (((before ^ position_) & 32U) == 0) return;
    low_ = high_;
    high_ = next_;
    next_ = window_.word((position_ / 32) + 2);
  }

  [[nodiscard]] ZJ_TEAM std::int32_t position() const {
    return static_cast<std::int32_t>(position_);
  }

 private:
  const Window& window_;
  std::uint32_t position_;
  std::uint32_t low_;
  std::uint32_t high_;
  std::uint32_t next_;
};

/// Some segments of a piece, numbered from 0, with positions as its window has them. Each thread
/// has the next `share` of them.
class Stretch {
 public:
  struct Memory {
    Codes codes;
    Window window;
  };

  ZJ_TEAM Stretch(Team& team, Memory& memory, Input input, const Piece& piece, std::uint32_t first,
                  std::uint32_t count)
      : count(count),
        share(ceil_div(count, kThreads)),
        memory_(memory),
        origin_(Window::origin(input)),
        shift_((first * kSplitSegmentBits) - origin_),
        limit_(from_stream(piece.limit)),
        runs_on_(piece.from.type == BlockType::fixed && !piece.from.last) {
    memory.window.load(team, input, first, count);
    memory.codes.build(team, piece.lengths);
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t from_stream(std::uint32_t at) const { return at - shift_; }
  [[nodiscard]] ZJ_TEAM std::uint32_t in_stream(std::uint32_t at) const { return at + shift_; }
  [[nodiscard]] ZJ_TEAM std::uint32_t start_of(std::uint32_t segment) const {
    return origin_ + (segment * kSplitSegmentBits);
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t first_of(std::uint32_t thread) const {
    return least(thread * share, count);
  }

  /// As `walk_symbols`, from `position` up to `end`, and moves `position` along. Fixed blocks
  /// in a row count as one, unless one is the last.
  ZJ_TEAM Stop walk(std::uint32_t& position, std::uint32_t end, auto take) const {
    constexpr std::uint32_t kFixedHeader = 2;
    const auto limit = static_cast<std::int32_t>(least(end, limit_));
    WindowReader reader(memory_.window, position);
    while (true) {
      const Stop stop = walk_symbols(memory_.codes, reader, limit, take);
      position = reader.position();
      if (stop != Stop::block || !runs_on_ || low_bits(reader.peek(), 3) != kFixedHeader)
        return stop;
      reader.skip(3);
    }
  }

  const std::uint32_t count;
  const std::uint32_t share;

 private:
  const Memory& memory_;
  std::uint32_t origin_;
  std::uint32_t shift_;
  std::uint32_t limit_;
  bool runs_on_;
};

}  // namespace zj::decode::deflate
