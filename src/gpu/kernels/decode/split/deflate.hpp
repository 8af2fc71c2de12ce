// A long Deflate stream. Nothing says where its blocks start, so the passes guess, count what each
// guess would make, and chain those that follow from the stream's start.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/split/deflate_count.hpp"
#include "gpu/kernels/decode/split/deflate_list.hpp"
#include "gpu/kernels/decode/split/deflate_search.hpp"
#include "gpu/kernels/decode/split/expansion.hpp"

namespace zj::decode::deflate {

/// Sets some elements of a thread's part of an array, in ascending order. The part's other elements
/// may change too. It gathers them in words, since a GPU takes as long over a scattered store of
/// any width.
template <class T>
class SparseWriter {
 public:
  ZJ_TEAM SparseWriter(T* array, std::uint32_t start)
      : bytes_(in_global_memory(reinterpret_cast<std::uint8_t*>(array))),
        skew_(misalignment(bytes_, kWord)),
        start_(offset_of(start)),
        last_(start_) {}

  ZJ_TEAM void put(std::uint32_t index, std::uint32_t value) {
    const std::uint32_t at = offset_of(index);
    if (at / kWord != last_ / kWord) {
      const std::uint32_t first = last_ / kWord * kWord;
      if (first >= start_) {
        store(bytes_ + (first - skew_), word_);
      } else {
        head_ = word_;
      }
      word_ = 0;
    }
    word_ |= std::uint64_t{value} << (8 * (at % kWord));
    last_ = at;
  }

  /// Follows the last `put`, of which there must be one.
  ZJ_TEAM void finish() {
    const std::uint32_t first = last_ / kWord * kWord;
    put_singly(head_, start_, least(round_up(start_, kWord), first));
    put_singly(word_, most(first, start_), last_ + 1);
  }

 private:
  static constexpr std::uint32_t kWord = sizeof(std::uint64_t);

  /// From the aligned address before the array.
  [[nodiscard]] ZJ_TEAM std::uint32_t offset_of(std::uint32_t index) const {
    return (index * static_cast<std::uint32_t>(sizeof(T))) + skew_;
  }

  ZJ_TEAM void put_singly(std::uint64_t word, std::uint32_t at, std::uint32_t end) {
    ZJ_NO_UNROLL
    for (; at < end; at += sizeof(T))
      store(bytes_ + (at - skew_), static_cast<T>(word >> (8 * (at % kWord))));
  }

  std::uint8_t* bytes_;
  std::uint32_t skew_;
  std::uint32_t start_;
  std::uint32_t last_;
  std::uint64_t word_ = 0;
  /// The first word, if another thread's part has some of it.
  std::uint64_t head_ = 0;
};

/// Puts the literals of the true pieces in their final places, and lists their matches.
struct WritePieces {
  using Memory = Stretch::Memory;

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    take_pieces(team, batch, index, kTilesPerPiece, 1, [&](SplitStream& stream, std::uint32_t at) {
      const Piece& piece = StreamTables(stream).pieces[at];
      if (!piece.is_true || piece.yield.bytes == 0) return true;
      if (piece.from.type == BlockType::stored) {
        copy_bytes(team, stream.output.data + piece.before.bytes,
                   stream.input.data + (piece.begin / 8) + 4, piece.yield.bytes);
      } else {
        write(team, memory, stream, piece);
      }
      return true;
    });
  }

 private:
  ZJ_TEAM static void write(Team& team, Memory& memory, const SplitStream& stream,
                            const Piece& piece) {
    const StreamTables tables(stream);
    const std::uint32_t first = piece.entry / kSplitSegmentBits;
    const Stretch stretch(team, memory, stream.input, piece, first, piece.segments);
    const auto mark_of = [&](std::uint32_t i) {
      return i == 0 ? piece.first_mark : Mark{tables.marks[first + i]};
    };
    Own<Yield> before;
    team.scan(before, [&](std::uint32_t thread) {
      Yield sum;
      for (auto i = stretch.first_of(thread); i < stretch.first_of(thread + 1); ++i) {
        sum = sum + Yield{.bytes = mark_of(i).bytes(), .matches = mark_of(i).matches()};
      }
      return sum;
    });
    team.each([&](std::uint32_t thread) {
      const std::uint32_t segment = stretch.first_of(thread);
      if (segment == stretch.count) return;
      const Yield start = piece.before + before[thread];
      Yield made = start;
      SparseWriter output(stream.output.data, start.bytes);
      SparseWriter distances(tables.distances, start.matches);
      SparseWriter ends(tables.ends, start.matches + 1);
      std::uint32_t position = stretch.start_of(segment) + mark_of(segment).entry();
      stretch.walk(position, stretch.start_of(stretch.first_of(thread + 1)),
                   [&](std::uint32_t length, std::uint32_t value) {
                     made.bytes += length;
                     output.put(made.bytes - 1, length > 1 ? length - 3 : value);
                     if (length == 1) return;
                     distances.put(made.matches++, value);
                     ends.put(made.matches, made.bytes);
                   });
      if (made.bytes != start.bytes) output.finish();
      if (made.matches == start.matches) return;
      distances.finish();
      ends.finish();
    });
  }
};

/// Sequences are numbered through the whole stream. The literals that follow the last match count
/// as one more.
struct SplitBlocks {
  static constexpr Splitting kSplitting{.least_size = 256 * kKiB};

  ZJ_HOST_DEVICE static std::size_t scratch_size(std::size_t count, std::size_t size,
                                                 std::size_t stored) {
    return (count * sizeof(StreamTables::Counts)) +
           (StreamTables::piece_room(count, size) * sizeof(Piece)) +
           (StreamTables::mark_room(count, stored) * sizeof(Mark)) +
           (StreamTables::match_room(count, size, stored) *
            (sizeof(std::uint32_t) + sizeof(std::uint16_t)));
  }

  static void launch_passes(const DecodeBatch& batch, auto& launch) {
    launch(FindStoredRuns{}, batch, batch.extent.teams(kTilesPerPiece));
    launch(FindStarts{}, batch, batch.extent.teams(FindStarts::unit_of(batch)));
    launch(StreamPass<ListPieces>{}, batch, batch.count);
    launch(OpenPieces{}, batch, batch.extent.teams(OpenPieces::kUnit));
    launch(CountPieces{}, batch, batch.extent.teams(kTilesPerPiece));
    launch(RecountPieces{}, batch, batch.extent.teams(RecountPieces::kUnit));
    launch(StreamPass<ChainPieces>{}, batch, batch.count);
    launch(WritePieces{}, batch, batch.extent.teams(kTilesPerPiece));
  }

  ZJ_TEAM static SequenceIndex find(const SplitStream& stream, std::uint32_t position) {
    const StreamTables tables(stream);
    return {.sequence = last_at_most(position, tables.counts->matches + 1,
                                     [&](std::uint32_t i) { return tables.ends[i]; })};
  }

  /// A match's length lies in the output at or behind each tile that has a part of the match, so it
  /// lasts as long as literals there do.
  ZJ_TEAM static void visit(const SplitStream& stream, SequenceIndex first, SequenceIndex last,
                            std::uint32_t thread, auto add) {
    const StreamTables tables(stream);
    const std::uint32_t matches = tables.counts->matches;
    for (std::uint32_t i = first.sequence + thread; i <= last.sequence; i += kThreads) {
      const std::uint32_t start = tables.ends[i];
      const std::uint32_t end = i < matches ? tables.ends[i + 1] : stream.output.size;
      add(i - first.sequence,
          SequenceSpan{.start = start,
                       .match = i < matches ? end - 3 - stream.output.data[end - 1] : end,
                       .end = end,
                       .literals_at = start,
                       .distance = i < matches ? tables.distances[i] : 0U});
    }
  }
};

}  // namespace zj::decode::deflate
