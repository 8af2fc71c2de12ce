// Cuts a long Deflate stream into pieces at the starts that the search found, and reads their
// headers.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/split/deflate_pieces.hpp"

namespace zj::decode::deflate {

/// Cuts the input from each start to the next into pieces, as if one block filled it.
class ListPieces {
 public:
  using Memory = NoMemory;

  ZJ_TEAM static bool run(Team& team, Memory& /*memory*/, SplitStream& stream) {
    const Input input = stream.input;
    if (input.size > kLargestSplitInput) return false;
    const StreamTables tables(stream);
    const std::uint32_t regions = ceil_div(input.size, kRegionBytes);
    Start latest;
    std::uint32_t count = 0;
    for (std::uint32_t first = 0; first < regions; first += kThreads) {
      Own<Start> earlier;
      const Start later = team.scan(earlier, [&](std::uint32_t thread) {
        const std::uint32_t region = first + thread;
        const std::uint32_t starts = region < regions ? tables.regions()[region].count : 0;
        return starts > 0 ? start_of(tables, region, starts - 1) : Start{};
      });
      // A thread takes the pieces that lead up to the starts in its region, or to the end.
      const auto visit = [&](std::uint32_t thread, auto add) {
        const std::uint32_t region = first + thread;
        if (region >= regions) return;
        const std::uint32_t starts = tables.regions()[region].count;
        Start start = latest + earlier[thread];
        for (std::uint32_t i = 0; i < starts + (region + 1 == regions ? 1 : 0); ++i) {
          const Start next = i < starts ? start_of(tables, region, i) : Start{8 * input.size};
          cut(input, start.place(input), next.position, add);
          start = next;
        }
      };
      Own<std::uint32_t> before;
      const std::uint32_t more = team.scan(before, [&](std::uint32_t thread) {
        std::uint32_t pieces = 0;
        visit(thread, [&](Place, std::uint32_t) { ++pieces; });
        return pieces;
      });
      if (count + more > StreamTables::piece_room(1, stream.output.capacity)) return false;
      team.apart([&](std::uint32_t thread) {
        Piece* next = tables.pieces + count + before[thread];
        visit(thread, [&](Place place, std::uint32_t limit) { (next++)->reset(place, limit); });
      });
      latest = latest + later;
      count += more;
    }
    serially(team, [&] { stream.pieces = tables.counts->listed = count; });
    return true;
  }

 private:
  /// The sum of some is the last. The zero is the start of the stream.
  struct Start {
    std::uint32_t position = 0;
    std::uint32_t stored = 0;

    ZJ_TEAM Start operator+(Start later) const { return later.position != 0 ? later : *this; }

    [[nodiscard]] ZJ_TEAM Place place(Input input) const {
      if (stored == 0) return Place::of_block(input, position);
      return {.position = position,
              .header = position,
              .type = BlockType::stored,
              .last = end_of_stored(input, position) == 8 * input.size};
    }
  };

  ZJ_TEAM static Start start_of(const StreamTables& tables, std::uint32_t region,
                                std::uint32_t index) {
    const std::uint32_t start = tables.regions()[region].starts[index];
    return {.position = (8 * kRegionBytes * region) + (start / 2), .stored = start % 2};
  }

  /// Calls `add(place, limit)` for each piece.
  ZJ_TEAM static void cut(Input input, Place place, std::uint32_t limit, auto add) {
    if (place.type == BlockType::stored && place.position < limit) {
      if (!place.is_flush(input)) add(place, limit);
      const std::uint32_t end = end_of_stored(input, place.position);
      place = end != 0 ? place.behind(input, end) : Place{};
      if (place.type != BlockType::fixed) return;
    }
    if (!place.is_coded() || place.position >= limit) return;
    std::uint32_t segment = place.position / kSplitSegmentBits;
    const std::uint32_t end = ceil_div(limit, kSplitSegmentBits);
    const std::uint32_t parts =
        end - segment <= kMostSegments ? 1 : ceil_div(end - segment, kMostSegments - kLeadSegments);
    for (std::uint32_t left = parts; left > 0; --left) {
      segment += (end - segment) / left;
      add(place, least(segment * kSplitSegmentBits, limit));
      place = place.moved(input, segment * kSplitSegmentBits);
    }
  }
};

/// A thread for each piece.
struct OpenPieces {
  static constexpr std::uint32_t kUnit = 4 * kThreads;
  using Memory = NoMemory;

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const DecodeBatch& batch,
                          std::uint32_t index) {
    take_pieces(team, batch, index, kUnit, kThreads, [&](SplitStream& stream, std::uint32_t first) {
      team.apart([&](std::uint32_t thread) {
        if (first + thread >= stream.pieces) return;
        StreamTables(stream).pieces[first + thread].open(stream.input);
      });
      return true;
    });
  }
};

}  // namespace zj::decode::deflate
