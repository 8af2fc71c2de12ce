// From the records of a batch of sequences to its runs, with a share for each thread.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/runs.hpp"
#include "gpu/kernels/decode/zstd_sequences.hpp"

namespace zj::decode::zstd {

/// What some sequences do, when taken together.
struct Progress {
  Tally tally;
  std::uint32_t literals = 0;
  Repeats repeats;

  ZJ_TEAM Progress operator+(const Progress& later) const {
    return {.tally = tally + later.tally,
            .literals = literals + later.literals,
            .repeats = repeats + later.repeats};
  }
};

inline constexpr std::uint32_t kEach = (kMostRuns - 1) / 2 / kThreads;

/// One thread's share of a batch. Those that it lacks have no match.
class Sequences {
 public:
  ZJ_TEAM Progress decode(const std::uint64_t* records, std::uint32_t count, Input bits) {
    Record held[kEach];
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) held[i] = {i < count ? records[i] : 0};
    Progress progress;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      Sequence& sequence = sequences_[i];
      sequence = i < count ? held[i].decode(bits) : Sequence{};
      if (i >= count) continue;
      progress.tally.add(sequence.literals);
      progress.tally.add(sequence.match);
      progress.literals += sequence.literals;
      progress.repeats.advance(sequence.offset, sequence.literals != 0);
    }
    return progress;
  }

  /// Calls `take(sequence, distance)` for each, given the distances before the first.
  ZJ_TEAM void visit(Repeats repeats, auto take) const {
    ZJ_UNROLL
    for (const Sequence& sequence : sequences_) {
      if (sequence.match == 0) break;
      repeats.advance(sequence.offset, sequence.literals != 0);
      take(sequence, repeats.first);
    }
  }

 private:
  Sequence sequences_[kEach];
};

}  // namespace zj::decode::zstd
