// The passes that take a window of an LZ4 block at a time.
//
// Every position is parsed as though a token began there. Where a walk from it leaves its segment,
// its span of segments and its window follows from the same for the positions behind it. So the
// time does not depend on whether walks from wrong positions ever fall into step.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/split/lz4_tables.hpp"

namespace zj::decode::lz4 {

/// Tiles of output for each team of these passes.
inline constexpr std::uint32_t kWindowUnit = 4;

/// A window in shared memory. Positions count from its start.
struct WindowMap {
  static constexpr std::uint32_t kShortestToken = 3;
  static constexpr std::uint32_t kBytes = kWindow + kOverhang;
  static constexpr std::uint32_t kSpanExits = kSpanSegments * Exit::kRow;
  static constexpr std::uint32_t kExits = kThreads * Exit::kRow;

  alignas(16) std::uint8_t bytes[kBytes];
  /// A bit for each byte that is 255, and then zeros.
  alignas(4) std::uint8_t full[(kBytes / 8) + 8];
  std::uint16_t segment_exits[kExits];
  std::uint16_t span_exits[kExits];

  /// The position of the stream's end.
  ZJ_TEAM static std::uint32_t end_of(const BlockTables& block, std::uint32_t window) {
    return block.end() - (window * kWindow);
  }

  /// `settle(at, next)` is called for long tokens with what `read` gives, and may improve on that.
  ZJ_TEAM void make(Team& team, const BlockTables& block, std::uint32_t window, auto settle) {
    const auto origin = static_cast<std::int32_t>((window * kWindow) - block.skew);
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = kSegment * thread; i < kBytes; i += kWindow) {
        const Quad quad = quad_at(block.input, origin + static_cast<std::int32_t>(i));
        store(bytes + i, quad);
        store(full + (i / 8), static_cast<std::uint16_t>(full_bytes(quad)));
      }
      if (thread < 8) full[(kBytes / 8) + thread] = 0;
    });
    const std::uint32_t end = end_of(block, window);
    team.each([&](std::uint32_t thread) { leave_segment(thread, end, settle); });
    ZJ_UNROLL
    for (std::uint32_t segment = kSpanSegments; segment-- > 0;) {
      team.each([&](std::uint32_t thread) {
        const std::uint32_t first = thread / kSegment * kSpanExits;
        const std::uint32_t own = first + (thread % kSegment) + (segment * Exit::kRow);
        const std::uint32_t exit = segment_exits[own];
        span_exits[own] = exit < first + kSpanExits ? span_exits[exit] : exit;
      });
    }
  }

  /// As `Lz4::parse`, but for the distance. Returns the position of the next token, or `kNowhere`
  /// unless that is before the end and the window holds both lengths.
  ZJ_TEAM std::uint32_t read(std::uint32_t at, std::uint32_t end, Token& token) const {
    const std::uint32_t lengths = bytes[at++];
    token.literals = lengths / 16;
    token.match = 4 + (lengths % 16);
    if (lengths / 16 == 15) {
      const std::uint32_t count = count_full(at);
      if (count == kWarp) return kNowhere;
      token.literals += (255 * count) + bytes[at + count];
      at += count + 1;
    }
    token.literals_at = at;
    at += token.literals + 2;
    if (lengths % 16 == 15) {
      for (std::uint32_t count = kWarp; count == kWarp && at < kBytes; at += count) {
        count = count_full(at);
        token.match += 255 * count;
      }
      if (at >= kBytes) return kNowhere;
      token.match += bytes[at++];
    }
    return at < end ? at : kNowhere;
  }

 private:
  /// How many bytes of 255 follow each other from a position, up to 32.
  [[nodiscard]] ZJ_TEAM std::uint32_t count_full(std::uint32_t at) const {
    const std::uint8_t* word = full + (at / 32 * 4);
    return trailing_ones(shift_down(load<std::uint32_t>(word + 4), load<std::uint32_t>(word), at));
  }

  ZJ_TEAM void leave_segment(std::uint32_t thread, std::uint32_t end, auto settle) {
    const std::uint32_t first = kSegment * thread;
    const Quad quad = load<Quad>(bytes + first);
    const auto byte = [&](std::uint32_t i) -> std::uint32_t {
      return i < kSegment ? (quad.words[i / 4] >> (8 * (i % 4))) % 256 : bytes[first + i];
    };
    // What `Lz4::parse` would skip, from registers.
    std::uint16_t* row = segment_exits + (Exit::kRow * thread);
    std::uint32_t unusual = first + kSegment + kOverhang < end ? 0 : (1U << kSegment) - 1;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kSegment; ++i) {
      std::uint32_t literals = byte(i) / 16;
      if (literals == 15) literals = 16 + byte(i + 1);
      std::uint32_t next = first + i + 3 + literals;
      const std::uint32_t extension = byte(i) % 16 == 15 ? bytes[next++] : 0;
      if (literals == 16 + 255 || extension == 255) unusual |= 1U << i;
      row[i] = Exit::to(next);
    }
    for (std::uint32_t left = unusual; left != 0;) {
      const std::uint32_t i = highest_one(left);
      left ^= 1U << i;
      Token unused{};
      const std::uint32_t at = first + i;
      const std::uint32_t next = at < end ? settle(at, read(at, end, unused)) : kNowhere;
      row[i] = next <= Exit::kFurthest ? Exit::to(next) : Exit::kUnread + at;
    }
    ZJ_UNROLL
    for (std::uint32_t i = kSegment - kShortestToken; i-- > 0;) {
      if (row[i] < Exit::kRow * (thread + 1)) row[i] = segment_exits[row[i]];
    }
  }
};

/// Fills each window's exits, and notes where its long tokens would enter later groups.
struct MapWindows {
  using Memory = WindowMap;

  ZJ_TEAM static void run(Team& team, Memory& map, const DecodeBatch& batch, std::uint32_t index) {
    take_pieces(team, batch, index, kWindowUnit, 1, [&](SplitStream& stream, std::uint32_t window) {
      const BlockTables block(stream);
      map.make(team, block, window, [&](std::uint32_t at, std::uint32_t next) {
        return settle(block, window * kWindow, at, next);
      });
      std::uint16_t* exits = block.tables[window].exits;
      ZJ_UNROLL
      for (std::uint32_t span = kWindow / kSpan; span-- > 0;) {
        team.each([&](std::uint32_t thread) {
          std::uint16_t& exit = map.span_exits[(span * WindowMap::kSpanExits) + Exit::to(thread)];
          if (exit < WindowMap::kExits) exit = map.span_exits[exit];
          exits[(span * kSpan) + thread] = exit;
        });
      }
      return true;
    });
  }

 private:
  ZJ_TEAM static std::uint32_t settle(const BlockTables& block, std::uint32_t origin,
                                      std::uint32_t at, std::uint32_t next) {
    const std::uint32_t group_end = kGroup - (origin % kGroup);
    if (next < group_end || !block.is_likely(origin + at)) return next;
    Token unused{};
    const std::uint32_t target = next != kNowhere ? origin + next : block.read(origin + at, unused);
    if (target >= block.end()) return kNowhere;
    if (target - origin >= group_end) {
      store_latest(&block.groups[target / kGroup].shortcut_for(target).from, target);
    }
    return target - origin;
  }
};

/// Lists the sequences that start in each window, and their size together.
struct ListSequences {
  using Memory = WindowMap;

  ZJ_TEAM static void run(Team& team, Memory& map, const DecodeBatch& batch, std::uint32_t index) {
    take_pieces(team, batch, index, kWindowUnit, 1, [&](SplitStream& stream, std::uint32_t window) {
      const BlockTables block(stream);
      const std::uint32_t entry = block.windows[window].entry;
      if (entry != kNowhere) list(team, map, block, window, entry % kWindow);
      return true;
    });
  }

 private:
  ZJ_TEAM static void list(Team& team, WindowMap& map, const BlockTables& block,
                           std::uint32_t window, std::uint32_t entry) {
    map.make(team, block, window, [](std::uint32_t /*at*/, std::uint32_t next) { return next; });
    const std::uint32_t end = WindowMap::end_of(block, window);
    Own<std::uint32_t> firsts;
    // Calls `inner` with the tokens of a segment, but `last` with the place of the window's last.
    const auto walk = [&](std::uint32_t thread, auto inner, auto last) {
      ZJ_NO_UNROLL
      for (std::uint32_t at = firsts[thread]; at < kSegment * (thread + 1);) {
        Token token{};
        const std::uint32_t next = map.read(at, end, token);
        if (next >= kWindow) return last(at);
        inner(token);
        at = next;
      }
    };
    // A tally has the form of a packed sequence, with the count as its lower part.
    Own<std::uint32_t> before;
    team.scan(before, [&](std::uint32_t thread) {
      firsts[thread] = first_token(map, entry, thread);
      std::uint32_t tally = 0;
      walk(thread, [&](const Token& token) { tally += tally_of(token); }, [](std::uint32_t) {});
      return tally;
    });
    auto& sequences = block.tables[window].sequences;
    team.each([&](std::uint32_t thread) {
      PackedSequence tally{before[thread]};
      walk(
          thread,
          [&](const Token& token) {
            const std::uint32_t index = tally.literals_at();
            sequences.packed[index] = PackedSequence::of(tally.start(), token.literals_at);
            sequences.literals[index] = token.literals;
            tally.packed += tally_of(token);
          },
          [&](std::uint32_t at) {
            Window& own = block.windows[window];
            Token last{};
            own.next = block.read((window * kWindow) + at, last);
            own.last = last;
            own.count = tally.literals_at() + 1;
            sequences.packed[tally.literals_at()] = tally;
            block.starts[window] = tally.start() + last.literals + last.match;
          });
    });
  }

  ZJ_TEAM static std::uint32_t tally_of(const Token& token) {
    return PackedSequence::of(token.literals + token.match, 1).packed;
  }

  /// The position of the first token in or behind a thread's segment.
  ZJ_TEAM static std::uint32_t first_token(const WindowMap& map, std::uint32_t entry,
                                           std::uint32_t thread) {
    std::uint32_t exit = Exit::to(entry);
    while (exit < thread / kSpanSegments * WindowMap::kSpanExits) {
      exit = map.span_exits[exit];
    }
    while (exit < thread * Exit::kRow) exit = map.segment_exits[exit];
    return Exit::position(exit);
  }
};

}  // namespace zj::decode::lz4
