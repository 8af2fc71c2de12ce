// Formats that are a series of whole-byte tokens.
//
// Only a token says where the next one starts. So in a window of the input, every position is
// parsed as though a token began there. Each thread then works out where a walk from any position
// of its segment leaves it, and one thread hops from segment to segment to find the true tokens.
#pragma once

#include <cstdint>

#include "decode/runs.hpp"

namespace zj::decode {

/// Literals and then a match, of which either may be empty. Each that is not takes at least two
/// bytes of the input. No length exceeds twice `kLargestStream`.
struct Token {
  /// Where the next starts; 0 if this one is malformed, or too long for a guess.
  std::uint32_t next = 0;
  std::uint32_t literals_at = 0;
  std::uint32_t literals = 0;
  std::uint32_t match = 0;
  std::uint32_t distance = 0;
};

/// Adds bytes to `length` up to the first below 255. A guess gives up early, or a long series would
/// be read once for each of its bytes.
template <bool kGuess>
ZJ_TEAM bool extend_length(Input input, std::uint32_t& at, std::uint32_t& length) {
  for (int step = 0; at < input.size && length <= kLargestStream; ++step) {
    const std::uint32_t byte = input.data[at++];
    length += byte;
    if (byte < 255) return true;
    if (kGuess && step == 1) break;
    while (!kGuess && length <= kLargestStream && bits_at(input.from(at), 0) == ~std::uint64_t{0}) {
      at += 8;
      length += 8 * 255;
    }
  }
  return false;
}

/// `Format::parse<guess>(input, at)` gives the token at a position inside the input.
template <class Format>
class TokenDecoder {
  static constexpr std::uint32_t kSegment = 16;
  static constexpr std::uint32_t kWindow = kSegment * kThreads;
  static constexpr std::uint16_t kSkipped = 0xFFFF;
  static_assert((kWindow / 2) + 2 <= kMostRuns);

  struct Window {
    /// Where a walk from each position goes on; the position itself if its token must be parsed in
    /// earnest. Rows are padded, so that threads use different banks.
    std::uint16_t exits[kThreads][kSegment + 2];
    /// The first true token of each segment.
    std::uint16_t entries[kThreads];
    /// As `Token::next`, for the window.
    std::uint32_t next;

    ZJ_TEAM std::uint16_t& exit(std::uint32_t at) { return exits[at / kSegment][at % kSegment]; }
  };

 public:
  struct Memory {
    Runs runs;
    union {
      Window window;
      TileMemory tile;
    };
  };

  /// The first token is at `at`.
  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, std::uint32_t at,
                               Output& output) {
    Window& window = memory.window;
    while (at < input.size) {
      const std::uint32_t size = least(kWindow, input.size - at);
      team.each([&](std::uint32_t thread) { guess(window, input, at, size, thread); });
      team.each([&](std::uint32_t thread) { cross_segment(window, size, thread); });
      serially(team, [&] { window.next = hop(window, input, at, size); });
      const std::uint32_t next = window.next;
      if (next == 0) return Status::malformed;

      const auto walk = [&](std::uint32_t thread, auto visit) {
        const std::uint32_t end = at + least(size, kSegment * (thread + 1));
        for (std::uint32_t position = at + window.entries[thread]; position < end;) {
          const Token token = Format::template parse<false>(input, position);
          visit(token);
          position = token.next;
        }
      };
      Own<std::uint64_t> before;
      const Tally tally{team.scan(before, [&](std::uint32_t thread) {
        Tally own;
        walk(thread, [&](const Token& token) {
          own.add(token.literals);
          own.add(token.match);
        });
        return own.packed;
      })};
      if (!tally.fits(output)) return Status::too_long;
      team.each([&](std::uint32_t thread) {
        RunWriter writer(memory.runs, output, {before[thread]});
        walk(thread, [&](const Token& token) {
          writer.literals(token.literals_at, token.literals);
          writer.match(token.distance, token.match);
        });
      });
      const Status status = RunExpander(team, memory.runs, memory.tile, input, output).expand(tally);
      if (status != Status::ok) return status;
      at = next;
    }
    return Status::ok;
  }

 private:
  ZJ_TEAM static void guess(Window& window, Input input, std::uint32_t start, std::uint32_t size,
                            std::uint32_t thread) {
    window.entries[thread] = kSkipped;
    for (std::uint32_t at = thread; at < size; at += kThreads) {
      const std::uint32_t next = Format::template parse<true>(input, start + at).next;
      window.exit(at) = next != 0 && next - start < size ? next - start : at;
    }
  }

  ZJ_TEAM static void cross_segment(Window& window, std::uint32_t size, std::uint32_t thread) {
    const std::uint32_t first = kSegment * thread;
    std::uint16_t* exits = window.exits[thread];
    for (std::uint32_t at = first < size ? least(kSegment, size - first) : 0; at-- > 0;) {
      const std::uint32_t next = exits[at] - first;
      if (next < kSegment) exits[at] = exits[next];
    }
  }

  ZJ_TEAM static std::uint32_t hop(Window& window, Input input, std::uint32_t start,
                                   std::uint32_t size) {
    std::uint32_t visited = kSkipped;
    for (std::uint32_t at = 0;;) {
      std::uint32_t exit = window.exit(at);
      if (at / kSegment != visited) window.entries[at / kSegment] = at;
      visited = at / kSegment;
      if (exit == at) {
        const std::uint32_t next = Format::template parse<false>(input, start + at).next;
        if (next == 0 || next - start >= size) return next;
        exit = next - start;
      }
      at = exit;
    }
  }
};

}  // namespace zj::decode
