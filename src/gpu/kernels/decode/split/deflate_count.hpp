// Finds what each piece of a Deflate stream makes and where it leads, and so which pieces are true.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_settle.hpp"
#include "gpu/kernels/decode/split/deflate_window.hpp"

namespace zj::decode::deflate {

/// A thread that walks its segments again stops where it meets its earlier walk.
class PieceCounter {
  /// Where a walk left a segment, from the start of that.
  struct Exit {
    std::uint16_t packed;

    [[nodiscard]] ZJ_TEAM Stop stop() const { return static_cast<Stop>(packed % 4); }
    [[nodiscard]] ZJ_TEAM std::uint32_t offset() const { return packed / 4; }
    /// Into the next segment. A stop may be false, so a guess follows it.
    [[nodiscard]] ZJ_TEAM std::uint32_t entry() const {
      return stop() == Stop::limit ? offset() % kSplitSegmentBits : 0;
    }
  };

 public:
  struct Memory {
    Stretch::Memory stretch;
    Exit exits[kMostSegments];
    Mark marks[kMostSegments];
  };

  /// For a piece with symbols. With a `lead`, `entry` is only the start of a segment.
  ZJ_TEAM PieceCounter(Team& team, Memory& memory, const SplitStream& stream, Piece& piece,
                       std::uint32_t entry, std::uint32_t lead)
      : team_(team),
        memory_(memory),
        stream_(stream),
        piece_(piece),
        lead_(lead),
        first_((entry / kSplitSegmentBits) - lead),
        entry_(entry % kSplitSegmentBits),
        stretch_(team, memory.stretch, stream.input, piece, first_,
                 ceil_div(piece.limit, kSplitSegmentBits) - first_) {}

  ZJ_TEAM void count() {
    const std::uint32_t last = last_of(last_thread());
    std::uint32_t* marks = StreamTables(stream_).marks + first_;
    Own<Yield> before;
    const Yield yield = team_.scan(before, [&](std::uint32_t thread) {
      Yield sum;
      for (std::uint32_t i = lead_ + thread; i <= last; i += kThreads) {
        const Mark mark = memory_.marks[i];
        if (i > lead_) marks[i] = mark.packed;
        sum = sum + Yield{.bytes = mark.bytes(), .matches = mark.matches()};
      }
      return sum;
    });
    serially(team_, [&] {
      const Exit exit = memory_.exits[last];
      const std::uint32_t end = stretch_.in_stream(stretch_.start_of(last)) + exit.offset();
      const Mark mark = memory_.marks[lead_];
      piece_.entry = stretch_.in_stream(stretch_.start_of(lead_)) + mark.entry();
      if (piece_.from.position != piece_.from.header) piece_.from.position = piece_.entry;
      piece_.to = exit.stop() == Stop::limit   ? piece_.from.moved(stream_.input, end)
                  : exit.stop() == Stop::block ? piece_.from.behind(stream_.input, end)
                                               : Place{};
      piece_.segments = last + 1 - lead_;
      piece_.first_mark = mark;
      piece_.yield = yield;
    });
  }

 private:
  /// Returns the thread in whose segments the piece ends.
  ZJ_TEAM std::uint32_t last_thread() {
    // The pass waits for its slowest piece, while other teams have little to do.
    constexpr std::uint32_t kPatience = 5;
    return settle(
        team_, stretch_.share * kSplitSegmentBits, kPatience, entry_,
        [&](std::uint32_t thread, std::uint32_t entry, bool again) { walk(thread, entry, again); },
        [&](std::uint32_t thread) { return last_of(thread) < stretch_.count; },
        [&](std::uint32_t thread, std::uint32_t entry) {
          const std::uint32_t segment = stretch_.first_of(thread);
          return segment < stretch_.count ? memory_.exits[segment - 1].entry() : entry;
        },
        [&](std::uint32_t thread, std::uint32_t from, std::uint32_t to) {
          return advance(thread, from, to);
        });
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t advance(std::uint32_t thread, std::uint32_t from,
                                              std::uint32_t to) const {
    if (stretch_.first_of(thread + 1) == stretch_.count) return kStopped;
    const std::uint32_t start = stretch_.start_of(stretch_.first_of(thread));
    std::uint32_t position = start + from;
    const Stop stop = stretch_.walk(position, start + to, [](std::uint32_t, std::uint32_t) {});
    return stop == Stop::limit ? position - (start + to) : kStopped;
  }

  ZJ_TEAM void walk(std::uint32_t thread, std::uint32_t entry, bool again) {
    for (auto i = stretch_.first_of(thread); i < stretch_.first_of(thread + 1); ++i) {
      if (again && entry == memory_.marks[i].entry()) return;
      Mark mark{entry};
      std::uint32_t position = stretch_.start_of(i) + entry;
      const Stop stop =
          stretch_.walk(position, stretch_.start_of(i + 1),
                        [&](std::uint32_t length, std::uint32_t) { mark.add(length); });
      const Exit exit{static_cast<std::uint16_t>((4 * (position - stretch_.start_of(i))) +
                                                 static_cast<std::uint32_t>(stop))};
      memory_.marks[i] = mark;
      memory_.exits[i] = exit;
      entry = exit.entry();
    }
  }

  /// The first of a thread's segments in which the piece would end, or the number of all.
  [[nodiscard]] ZJ_TEAM std::uint32_t last_of(std::uint32_t thread) const {
    for (auto i = most(stretch_.first_of(thread), lead_); i < stretch_.first_of(thread + 1); ++i) {
      if (memory_.exits[i].stop() != Stop::limit || i + 1 == stretch_.count) return i;
    }
    return stretch_.count;
  }

  Team& team_;
  Memory& memory_;
  const SplitStream& stream_;
  Piece& piece_;
  std::uint32_t lead_;
  std::uint32_t first_;
  std::uint32_t entry_;
  Stretch stretch_;
};

struct CountPieces {
  using Memory = PieceCounter::Memory;

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    take_pieces(team, batch, index, kTilesPerPiece, 1, [&](SplitStream& stream, std::uint32_t at) {
      Piece& piece = StreamTables(stream).pieces[at];
      if (piece.entry == 0) return true;
      const std::uint32_t lead = piece.begin != piece.from.header ? kLeadSegments : 0;
      PieceCounter(team, memory, stream, piece, piece.entry, lead).count();
      serially(team, [&] {
        if (piece.to.position != piece.to.header) piece.handover = piece.to.position;
      });
      return true;
    });
  }
};

/// Counts again the pieces that did not fall into step within their leads.
struct RecountPieces {
  static constexpr std::uint32_t kUnit = 4 * kTilesPerPiece;
  using Memory = PieceCounter::Memory;

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    take_pieces(team, batch, index, kUnit, 1, [&](SplitStream& stream, std::uint32_t at) {
      Piece* pieces = StreamTables(stream).pieces;
      Piece& piece = pieces[at];
      if (piece.entry == 0 || piece.begin == piece.from.header) return true;
      const std::uint32_t entry = pieces[at - 1].handover;
      if (entry != 0 && entry != piece.entry)
        PieceCounter(team, memory, stream, piece, entry, 0).count();
      return true;
    });
  }
};

/// Follows the pieces from the start of the stream, and gives the true ones their places. Where no
/// listed piece goes on, it adds one.
struct ChainPieces {
  using Memory = PieceCounter::Memory;

  ZJ_TEAM static bool run(Team& team, Memory& memory, SplitStream& stream) {
    const StreamTables tables(stream);
    Piece* pieces = tables.pieces;
    const std::uint32_t listed = tables.counts->listed;
    std::uint32_t count = listed;
    Yield all;
    Place place = Place::of_block(stream.input, 0);
    for (std::uint32_t next = 0; place.type != BlockType::reserved;) {
      for (std::uint32_t passed = kThreads; passed == kThreads; next += passed) {
        passed = team.first([&](std::uint32_t thread) {
          const std::uint32_t i = next + thread;
          return i >= listed || pieces[i].begin > place.position || pieces[i].from.is(place);
        });
      }
      std::uint32_t first = next;
      std::uint32_t taken = 1;
      if (next < listed && pieces[next].from.is(place)) {
        taken = team.first([&](std::uint32_t thread) {
          const std::uint32_t i = next + thread;
          return thread > 0 && (i >= listed || !pieces[i].from.is(pieces[i - 1].to));
        });
        next += taken;
      } else {
        if (count == StreamTables::piece_room(1, stream.output.capacity)) return false;
        first = count++;
        add(team, memory, stream, pieces[first], place,
            next < listed ? pieces[next].begin : 8 * stream.input.size);
      }
      all = all + accept(team, pieces + first, taken, all);
      if (all.bytes > stream.output.capacity) return false;
      place = pieces[first + taken - 1].to;
    }
    serially(team, [&] {
      stream.pieces = count;
      stream.literals = stream.output.data;
      stream.output.size = all.bytes;
      tables.counts->matches = all.matches;
      tables.ends[0] = 0;
    });
    return place.last;
  }

 private:
  /// It stops at the next listed piece, whose marks may yet be needed.
  ZJ_TEAM static void add(Team& team, Memory& memory, const SplitStream& stream, Piece& piece,
                          Place place, std::uint32_t limit) {
    const std::uint32_t reach = (place.position / kSplitSegmentBits) + kMostSegments;
    serially(team, [&] {
      piece.reset(place, least(limit, reach * kSplitSegmentBits));
      piece.open(stream.input);
    });
    if (piece.entry != 0) PieceCounter(team, memory, stream, piece, piece.entry, 0).count();
  }

  ZJ_TEAM static Yield accept(Team& team, Piece* pieces, std::uint32_t count, Yield earlier) {
    Own<Yield> before;
    const Yield sum = team.scan(before, [&](std::uint32_t thread) {
      return thread < count ? pieces[thread].yield : Yield{};
    });
    team.apart([&](std::uint32_t thread) {
      if (thread >= count) return;
      pieces[thread].before = earlier + before[thread];
      pieces[thread].is_true = true;
    });
    return sum;
  }
};

}  // namespace zj::decode::deflate
