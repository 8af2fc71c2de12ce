// The half of splitting that the formats share: turning sequences into bytes, with a team for each
// tile of the output.
//
// A match may repeat bytes that another team is making. So one pass gives each byte a cell, which
// holds either the byte or a link to an earlier cell, and the next follows the links. Cells are
// four times the size of their bytes, so the two passes take turns over a window of the output.
//
// A format has:
//   `find(stream, position)`: the index of the sequence that makes a byte of the output.
//   `visit(stream, first, last, thread, add)`: calls `add(number, span)` for a thread's share of
//   the sequences from `first` to `last`, numbered from 0. It may read what the format has left in
//   the output at or behind them, since a round writes there only after all its visits.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/split/batch.hpp"

namespace zj::decode {

/// Literals and then a match, of which one may be empty, by their places in the output.
struct SequenceSpan {
  std::uint32_t start;
  std::uint32_t match;
  std::uint32_t end;
  /// Among the stream's literals, which the format has checked.
  std::uint32_t literals_at;
  std::uint32_t distance;
};

/// A cell below this is a byte, and any other is the index of a cell, plus this.
inline constexpr std::uint32_t kFirstLink = 256;

/// A thread for each tile of all rounds finds its place and its sequences.
template <class Format>
struct LocateTiles {
  using Memory = NoMemory;

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const DecodeBatch& batch,
                          std::uint32_t index) {
    const std::uint32_t teams = batch.extent.teams(batch.rounds);
    team.apart([&](std::uint32_t thread) {
      const std::uint32_t tile = (index * kThreads) + thread;
      if (tile < teams * batch.rounds)
        batch.tiles[tile] = locate(batch, tile / teams, tile % teams);
    });
  }

 private:
  ZJ_TEAM static SplitTile locate(const DecodeBatch& batch, std::uint32_t round,
                                  std::uint32_t team) {
    const TeamShare share = batch.share_of(team, batch.rounds);
    if (share.stream == nullptr || share.stream->declined) return {};
    const SplitStream& stream = *share.stream;
    const std::uint32_t tile = (round * share.count) + share.index;
    if (tile >= ceil_div(stream.output.size, kTile)) return {};
    const std::uint32_t start = tile * kTile;
    const std::uint32_t size = least(kTile, stream.output.size - start);
    return {.stream = static_cast<std::uint32_t>(share.stream - batch.streams),
            .start = start,
            .size = size,
            .finished = start - (share.index * kTile),
            .first = Format::find(stream, start),
            .last = Format::find(stream, start + size - 1)};
  }
};

/// Fills a tile's cells. The links that are left lead to earlier tiles of the round.
template <class Format>
class MakeCells {
  /// Matches are at least 3 bytes long. The rest is for sequences without one.
  static constexpr std::uint32_t kMostSequences = (kTile / 3) + 64;

  /// A sequence as the bytes of one tile use it. A match that overlaps itself takes all its bytes
  /// from its first period, so that a run of any length is no chain of links.
  struct alignas(16) Entry {
    std::uint32_t literal_shift;
    /// Where the byte at `match` comes from.
    std::uint32_t source;
    /// 2^31 / period, rounded up, or 0 if the match does not repeat within a tile.
    std::uint32_t reciprocal;
    std::uint16_t period;
    /// From the start of the tile, and less than a period before it.
    std::int16_t match;
  };

  struct Cells {
    std::uint32_t cells[kTileDepth];
  };

 public:
  struct Memory {
    RunRow rows[kTile / kWarp];
    union {
      Entry entries[kMostSequences];
      std::uint32_t cells[kTile];
    };
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    const SplitTile tile = batch.tiles[(batch.round * batch.extent.teams(batch.rounds)) + index];
    if (tile.size == 0) return;
    SplitStream& stream = batch.streams[tile.stream];
    team.each([&](std::uint32_t thread) {
      if (thread < kTile / kWarp) memory.rows[thread] = {};
    });
    if (team.any([&](std::uint32_t thread) {
          bool sound = true;
          Format::visit(stream, tile.first, tile.last, thread,
                        [&](std::uint32_t number, const SequenceSpan& span) {
                          sound &= add(memory, tile, number, span);
                        });
          return !sound;
        })) {
      return serially(team, [&] { stream.declined = true; });
    }

    const std::uint32_t first_link = kFirstLink + (index * kTile);
    Own<Cells> own;
    bool linked = team.any([&](std::uint32_t thread) {
      return find_cells(memory, tile, stream, first_link, thread, own[thread]);
    });
    while (linked) {
      team.each([&](std::uint32_t thread) { put(own[thread], memory.cells + thread); });
      linked = team.any(
          [&](std::uint32_t thread) { return follow_links(memory, first_link, own[thread]); });
    }
    team.apart(
        [&](std::uint32_t thread) { put(own[thread], batch.cells + (index * kTile) + thread); });
  }

 private:
  ZJ_TEAM static bool add(Memory& memory, const SplitTile& tile, std::uint32_t number,
                          const SequenceSpan& span) {
    const std::uint32_t length = span.end - span.match;
    const std::uint32_t distance = span.distance;
    if (number >= kMostSequences || (length > 0 && distance - 1 >= span.match)) return false;
    const bool periodic = distance < least(length, kTile) && length > 0;
    const std::uint32_t phase = span.match < tile.start ? (tile.start - span.match) % distance : 0;
    const std::uint32_t match = least(most(span.match, tile.start) - tile.start, kTile);
    memory.entries[number] = {.literal_shift = span.literals_at - span.start + tile.start,
                              .source = span.match - distance + (periodic ? 0 : phase),
                              .reciprocal = periodic ? 1 + (0x7FFFFFFFU / distance) : 0,
                              .period = static_cast<std::uint16_t>(distance),
                              .match = static_cast<std::int16_t>(match - (periodic ? phase : 0))};
    const std::uint32_t start = most(span.start, tile.start) - tile.start;
    const std::uint32_t end = least(span.end - tile.start, kTile);
    if (start % kWarp != 0) set_bits(memory.rows[start / kWarp].starts, 1U << (start % kWarp));
    for (std::uint32_t row = ceil_div(start, kWarp); row * kWarp < end; ++row) {
      memory.rows[row].run = number;
    }
    return true;
  }

  /// Returns whether any of the thread's cells is a link within the tile.
  ZJ_TEAM static bool find_cells(const Memory& memory, const SplitTile& tile,
                                 const SplitStream& stream, std::uint32_t first_link,
                                 std::uint32_t thread, Cells& own) {
    const std::uint8_t* literals = stream.literals;
    const std::uint8_t* output = stream.output.data;
    std::uint32_t furthest = 0;
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kTileDepth; ++k) {
      const std::uint32_t at = thread + (k * kThreads);
      const Entry entry = memory.entries[RunRow(memory.rows[at / kWarp]).run_of(thread % kWarp)];
      const std::uint32_t offset = at - entry.match;
      const bool literal = static_cast<std::int32_t>(offset) < 0;
      const std::uint32_t periods = high_product(2 * offset, entry.reciprocal);
      const std::uint32_t from =
          literal ? at + entry.literal_shift : entry.source + offset - (periods * entry.period);
      const bool linked = !literal && from >= tile.finished;
      const std::uint32_t link = linked && at < tile.size ? first_link + from - tile.start : 0;
      furthest = most(furthest, link);
      own.cells[k] =
          load_unless(linked || at >= tile.size, link, literal ? literals : output, from);
    }
    return furthest >= first_link;
  }

  ZJ_TEAM static bool follow_links(const Memory& memory, std::uint32_t first_link, Cells& own) {
    constexpr int kHops = 3;
    ZJ_UNROLL
    for (int hop = 0; hop < kHops; ++hop) {
      ZJ_UNROLL
      for (std::uint32_t& cell : own.cells) {
        if (cell >= first_link) cell = memory.cells[cell - first_link];
      }
    }
    std::uint32_t furthest = 0;
    ZJ_UNROLL
    for (const std::uint32_t cell : own.cells) furthest = most(furthest, cell);
    return furthest >= first_link;
  }

  ZJ_TEAM static void put(const Cells& own, std::uint32_t* to) {
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kTileDepth; ++k) to[k * kThreads] = own.cells[k];
  }
};

/// Follows a tile's links to their bytes, and writes those. Each hop is stored for the teams that
/// come by later, which halves the chains. Whichever value of a cell they see leads to its byte.
struct ResolveCells {
  using Memory = NoMemory;

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const DecodeBatch& batch,
                          std::uint32_t index) {
    const SplitTile tile = batch.tiles[(batch.round * batch.extent.teams(batch.rounds)) + index];
    if (tile.size == 0 || batch.streams[tile.stream].declined) return;
    std::uint8_t* to = batch.streams[tile.stream].output.data + tile.start;
    team.apart([&](std::uint32_t thread) {
      std::uint32_t* own = batch.cells + (index * kTile) + thread;
      std::uint32_t cells[kTileDepth];
      std::uint32_t all = 0;
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kTileDepth; ++k) all |= cells[k] = own[k * kThreads];
      while (all >= kFirstLink) {
        std::uint32_t links = 0;
        ZJ_UNROLL
        for (std::uint32_t k = 0; k < kTileDepth; ++k) {
          if (cells[k] < kFirstLink) continue;
          links |= 1U << k;
          cells[k] = load_latest(batch.cells + (cells[k] - kFirstLink));
        }
        all = 0;
        ZJ_UNROLL
        for (std::uint32_t k = 0; k < kTileDepth; ++k) {
          if ((links >> k & 1U) != 0) store_latest(own + (k * kThreads), cells[k]);
          all |= cells[k];
        }
      }
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kTileDepth; ++k) {
        if (thread + (k * kThreads) < tile.size) (to + thread)[k * kThreads] = cells[k];
      }
    });
  }
};

/// Follows the format's own passes.
template <class Format>
void launch_expansion(DecodeBatch batch, auto& launch) {
  const std::uint32_t teams = batch.extent.teams(batch.rounds);
  launch(LocateTiles<Format>{}, batch, ceil_div(teams * batch.rounds, kThreads));
  for (std::uint32_t round = 0; round < batch.rounds; ++round) {
    batch.round = round;
    launch(MakeCells<Format>{}, batch, teams);
    launch(ResolveCells{}, batch, teams);
  }
}

}  // namespace zj::decode
