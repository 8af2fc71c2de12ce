// Formats that are a series of whole-byte tokens.
//
// Only a token says where the next one starts. So in a window of the input, every position is
// parsed as though a token began there. Each thread works out where a walk from any position of its
// segment leaves it, and one thread then hops from segment to segment to find the true tokens.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/cursors.hpp"
#include "gpu/kernels/decode/runs.hpp"

namespace zj::decode {

/// `Format::parse(cursor)` reads a `Token`.
template <class Format>
class TokenDecoder {
  static constexpr std::uint32_t kSegment = 16;
  static constexpr std::uint32_t kWindow = kSegment * kThreads;
  /// Rows of exits are padded, so that threads use different banks.
  static constexpr std::uint32_t kRow = kSegment + 2;
  static constexpr std::uint32_t kHops = 4;
  static constexpr std::uint32_t kMostUnusual = kThreads / 4;
  static_assert((kWindow / 2) + 2 <= kMostRuns);

  /// Positions count from the aligned address at or before the window's first token.
  struct Window {
    alignas(16) std::uint8_t bytes[kWindow + QuickCursor::kOverhang];
    /// Where a walk from each position goes on, or the position itself if its token is unusual.
    /// Positions here and in the path are as `place_of` gives them.
    std::uint16_t exits[kThreads * kRow];
    /// A thread has the tokens from its stop up to the next. An unusual token is alone.
    alignas(8) std::uint16_t path[kThreads + kHops];
    Token unusual[kMostUnusual];
    std::uint32_t stops;
    /// In the input; 0 if a token is malformed.
    std::uint32_t next;

    ZJ_TEAM std::uint16_t& exit(std::uint32_t place) {
      return *reinterpret_cast<std::uint16_t*>(reinterpret_cast<std::uint8_t*>(exits) + place);
    }
  };

  /// An exit that holds the index of an unusual token, and no place.
  static constexpr std::uint32_t kUnusual = 0x8000;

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
      const std::uint32_t skew = misalignment(input.data + at, 16);
      const auto origin = static_cast<std::int32_t>(at - skew);
      const std::uint32_t size = least(kWindow, input.size - origin);
      team.each([&](std::uint32_t thread) {
        for (std::uint32_t i = 16 * thread; i < size + QuickCursor::kOverhang; i += kWindow) {
          store(window.bytes + i, quad_at(input, origin + static_cast<std::int32_t>(i)));
        }
      });
      team.each([&](std::uint32_t thread) { find_exits(window, size, thread); });
      serially(team, [&] {
        if (at == 0) window.exit(place_of(skew)) = place_of(skew);
        find_path(window, input, origin, size, skew);
      });
      at = window.next;
      if (at == 0) return Status::malformed;

      Own<Tally> before;
      const Tally tally = team.scan(before, [&](std::uint32_t thread) {
        Tally own;
        walk(window, origin, thread, [&](const Token& token) {
          own.add(token.literals);
          own.add(token.match);
        });
        return own;
      });
      if (!tally.fits(output)) return Status::too_long;
      team.each([&](std::uint32_t thread) {
        RunWriter writer(memory.runs, output, before[thread]);
        walk(window, origin, thread, [&](const Token& token) {
          writer.literals(token.literals_at, token.literals);
          writer.match(token.distance, token.match);
        });
      });
      const Status status =
          RunExpander(team, memory.runs, memory.tile, input, output).expand(tally);
      if (status != Status::ok) return status;
    }
    return Status::ok;
  }

 private:
  /// The offset in bytes of a position's exit, which spares each hop the arithmetic.
  ZJ_TEAM static std::uint32_t place_of(std::uint32_t at) {
    return 2 * (at + ((kRow - kSegment) * (at / kSegment)));
  }
  ZJ_TEAM static std::uint32_t position_of(std::uint32_t place) {
    return (place / 2) - ((kRow - kSegment) * (place / (2 * kRow)));
  }

  ZJ_TEAM static void find_exits(Window& window, std::uint32_t size, std::uint32_t thread) {
    const std::uint32_t first = kSegment * thread;
    if (first >= size) return;
    std::uint32_t nexts[kSegment];
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kSegment; ++i) {
      QuickCursor cursor(window.bytes + first, i);
      Format::parse(cursor);
      nexts[i] = cursor.next() < size - first ? cursor.next() : i;
    }
    std::uint16_t* exits = window.exits + (kRow * thread);
    ZJ_UNROLL
    for (std::uint32_t i = kSegment; i-- > 0;) {
      const bool inside = nexts[i] > i && nexts[i] < kSegment;
      exits[i] = inside ? exits[nexts[i]] : (2 * kRow * thread) + place_of(nexts[i]);
    }
  }

  /// The window's last token is unusual too, so the path ends with one unless it runs out of room.
  ZJ_TEAM static void find_path(Window& window, Input input, std::int32_t origin,
                                std::uint32_t size, std::uint32_t at) {
    std::uint32_t stops = 0;
    std::uint32_t place = place_of(at);
    for (std::uint32_t unusual = 0;;) {
      // A hop from an unusual token stays there, so several can be made before anyone looks. The
      // path has room for those, since `stops` is below `kThreads` here.
      std::uint32_t from = 0;
      ZJ_NO_UNROLL
      do {
        ZJ_UNROLL
        for (std::uint32_t hop = 0; hop < kHops; ++hop) {
          window.path[stops] = from = place;
          place = window.exit(place);
          stops += place != from ? 1 : 0;
        }
      } while (place != from && stops < kThreads);
      window.path[stops] = place;
      if (stops >= kThreads || unusual == kMostUnusual) {
        window.stops = stops = least(stops, kThreads);
        window.next = origin + position_of(window.path[stops]);
        return;
      }
      SafeCursor cursor(input, origin + position_of(place));
      window.unusual[unusual] = Format::parse(cursor);
      window.exit(place) = kUnusual + unusual++;
      window.stops = ++stops;
      window.next = cursor.next();
      if (cursor.next() == 0 || cursor.next() - origin >= size || stops == kThreads) return;
      place = place_of(cursor.next() - origin);
    }
  }

  ZJ_TEAM static void walk(Window& window, std::int32_t origin, std::uint32_t thread, auto visit) {
    if (thread >= window.stops) return;
    const std::uint32_t exit = window.exit(window.path[thread]);
    if (exit >= kUnusual) {
      visit(window.unusual[exit - kUnusual]);
      return;
    }
    ZJ_NO_UNROLL
    for (std::uint32_t at = position_of(window.path[thread]); at < position_of(exit);) {
      QuickCursor cursor(window.bytes, at);
      Token token = Format::parse(cursor);
      token.literals_at += origin;
      visit(token);
      at = cursor.next();
    }
  }
};

}  // namespace zj::decode
