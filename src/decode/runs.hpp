// The half that all the formats share: turning literals and matches into bytes.
//
// A match may repeat bytes that are being written at the same time. So the output is made a tile
// at a time. Each byte of a tile is either known at once, or is a link to an earlier byte of the
// tile, and following the links in rounds resolves any chain of them in logarithmic time.
#pragma once

#include <cstdint>

#include "decode/bits.hpp"

namespace zj::decode {

/// The output from `start` up to the next run's, which is later.
struct alignas(8) Run {
  static constexpr std::uint32_t kLiteral = 1U << 31U;

  std::uint32_t start;
  /// A match's distance, or `kLiteral` and a position among the literals.
  std::uint32_t source;

  [[nodiscard]] ZJ_TEAM bool is_literal() const { return source >= kLiteral; }
};

inline constexpr std::uint32_t kMostRuns = (8 * kThreads) + 2;
inline constexpr std::uint32_t kTileDepth = 16;
inline constexpr std::uint32_t kTile = kTileDepth * kThreads;

struct TileMemory {
  /// A warp's worth of bytes: the run of the first, and a bit for each other that starts a run.
  struct alignas(8) Row {
    std::uint32_t run;
    std::uint32_t starts;
  };

  Row rows[kTile / kWarp];
  std::uint16_t cells[kTile];
};

using Runs = Run[kMostRuns + 1];

/// A size in bytes and a number of runs, as one number that a scan can sum.
struct Tally {
  static constexpr unsigned kRunBits = 20;

  std::uint64_t packed = 0;

  /// Counts a run unless it is empty.
  ZJ_TEAM void add(std::uint32_t length) {
    packed += (std::uint64_t{length} << kRunBits) + (length != 0 ? 1 : 0);
  }
  [[nodiscard]] ZJ_TEAM std::uint64_t bytes() const { return packed >> kRunBits; }
  [[nodiscard]] ZJ_TEAM std::uint32_t runs() const { return low_bits(packed, kRunBits); }
  [[nodiscard]] ZJ_TEAM bool fits(const Output& output) const {
    return bytes() <= output.capacity - output.size;
  }
};

/// Writes one thread's runs, behind the tally of those before them.
class RunWriter {
 public:
  ZJ_TEAM RunWriter(Runs& runs, const Output& output, Tally before)
      : runs_(runs), index_(before.runs()), position_(output.size + before.bytes()) {}

  ZJ_TEAM void literals(std::uint32_t at, std::uint32_t length) { add(Run::kLiteral | at, length); }
  ZJ_TEAM void match(std::uint32_t distance, std::uint32_t length) {
    add(least(distance, kLargestStream), length);
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t position() const { return position_; }

 private:
  ZJ_TEAM void add(std::uint32_t source, std::uint32_t length) {
    if (length != 0) runs_[index_++] = {.start = position_, .source = source};
    position_ += length;
  }

  Runs& runs_;
  std::uint32_t index_;
  std::uint32_t position_;
};

/// The ranges may overlap if `from` is the later.
ZJ_TEAM void copy_bytes(Team& team, std::uint8_t* to, const std::uint8_t* from,
                        std::uint32_t size) {
  constexpr std::uint32_t kDepth = 2;
  constexpr std::uint32_t kWord = 4;
  struct Quads {
    Quad quads[kDepth];
  };
  // The edges go by bytes. They are wide enough that the aligned words between are all inside.
  const std::uint32_t head = least(size, kWord + 15 - misalignment(to + kWord + 15, 16));
  const std::uint32_t quads = size - head > kWord ? (size - head - kWord) / 16 : 0;
  const std::uint32_t edges = size - (16 * quads);
  const auto edge_of = [&](std::uint32_t thread) { return thread + (thread < head ? 0 : 16 * quads); };
  Own<std::uint8_t> edge;
  team.each([&](std::uint32_t thread) {
    if (thread < edges) edge[thread] = from[edge_of(thread)];
  });
  if (to == from) return;
 const std::uint32_t skew = misalignment(from + head, kWord);
  for (std::uint32_t first = 0; first < quads; first += kDepth * kThreads) {
    Own<Quads> held;
    team.each([&](std::uint32_t thread) {
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kDepth; ++k) {
        const std::uint32_t quad = least(first + thread + (k * kThreads), quads - 1);
        const std::uint8_t* at = from + (head - skew) + (16 * quad);
        std::uint32_t words[5];
        for (std::uint32_t i = 0; i < 5; ++i) words[i] = load<std::uint32_t>(at + (kWord * i));
        for (std::uint32_t i = 0; i < 4; ++i) {
          held[thread].quads[k].words[i] = shift_down(words[i + 1], words[i], 8 * skew);
        }
      }
    });
    team.apart([&](std::uint32_t thread) {
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kDepth; ++k) {
        const std::uint32_t quad = first + thread + (k * kThreads);
        if (quad < quads) store(to + head + (16 * quad), held[thread].quads[k]);
      }
    });
  }
  team.each([&](std::uint32_t thread) {
    if (thread < edges) to[edge_of(thread)] = edge[thread];
  });
}

/// Appends the bytes of `tally.runs()` runs to an output that they fit.
class RunExpander {
 public:
  /// The literals may lie in the output, at or behind their final places.
  ZJ_TEAM RunExpander(Team& team, Runs& runs, TileMemory& tile, Input literals, Output& output)
      : team_(team), runs_(runs), tile_(tile), literals_(literals), output_(output) {}

  ZJ_TEAM Status expand(Tally tally) {
    count_ = tally.runs();
    const std::uint32_t end = output_.size + tally.bytes();
    if (team_.any([&](std::uint32_t thread) { return !are_sound(thread, end); })) {
      return Status::irregular;
    }
    while (output_.size < end) {
      if (!copy_long_run()) make_tile(least(kTile, end - output_.size));
    }
    return Status::ok;
  }

 private:
  /// A cell below this is a byte, and any other is twice the index of a cell, plus this.
  static constexpr std::uint32_t kLink = 256;
  static constexpr std::uint32_t kLongRun = kTile / 2;

  struct Cells {
    std::uint32_t cells[kTileDepth];
  };

  /// Whether a thread's share of the runs take their bytes from where there are some.
  ZJ_TEAM bool are_sound(std::uint32_t thread, std::uint32_t end) {
    if (thread == 0) runs_[count_] = {.start = end, .source = 0};
    bool sound = true;
    for (std::uint32_t i = thread; i < count_; i += kThreads) {
      const Run run = runs_[i];
      const std::uint32_t length = (i + 1 < count_ ? runs_[i + 1].start : end) - run.start;
      sound &= run.is_literal() ? run.source - Run::kLiteral + length <= literals_.size
                                : run.source - 1 < run.start;
    }
    return sound;
  }

  ZJ_TEAM bool copy_long_run() {
    const Run run = runs_[run_];
    const std::uint32_t done = output_.size - run.start;
    const std::uint32_t left = runs_[run_ + 1].start - output_.size;
    if (left < kLongRun || (!run.is_literal() && done + run.source < kLongRun)) return false;
    std::uint8_t* to = output_.data + output_.size;
    const std::uint8_t* from = nullptr;
    std::uint32_t size = left;
    if (run.is_literal()) {
      from = literals_.data + (run.source - Run::kLiteral + done);
    } else {  // any number of whole periods repeats too
      const std::uint32_t reach = (done + run.source) / run.source * run.source;
      from = to - reach;
      size = least(left, reach);
    }
    
    copy_bytes(team_, to, from, size);
    output_.size += size;
    run_ += size == left ? 1 : 0;
    return true;
  }

  ZJ_TEAM void find_row(std::uint32_t row) {
    const std::uint32_t at = output_.size + (kWarp * row);
    std::uint32_t run = run_;
    for (std::uint32_t span = least(count_ - run_, (kWarp * row) + 1); span > 1;) {
      const std::uint32_t half = span / 2;
      run += runs_[run + half].start <= at ? half : 0;
      span -= half;
    }
    std::uint32_t starts = 0;
    for (std::uint32_t next = run + 1; next < count_; ++next) {
      const std::uint32_t offset = runs_[next].start - at;
      if (offset >= kWarp) break;
      starts |= 1U << offset;
    }
    tile_.rows[row] = {.run = run, .starts = starts};
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t run_of(std::uint32_t byte) const {
    const TileMemory::Row row = tile_.rows[byte / kWarp];
    return row.run + count_ones(row.starts << (kWarp - 1 - (byte % kWarp)));
  }

  /// Returns whether any of the thread's cells is a link.
  ZJ_TEAM bool find_cells(std::uint32_t thread, std::uint32_t size, Cells& own) const {
    bool linked = false;
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kTileDepth; ++k) {
      const std::uint32_t byte = thread + (k * kThreads);
      own.cells[k] = 0;
      if (byte >= size) continue;
      const Run run = runs_[run_of(byte)];
      std::uint32_t offset = output_.size + byte - run.start;
      // A match that overlaps itself is taken from its first period, which shortens the chains.
      if (offset >= run.source) offset %= run.source;
      const bool literal = run.is_literal();
      const std::uint32_t at = offset + (literal ? run.source - Run::kLiteral : run.start - run.source);
      if (literal || at < output_.size) {
        own.cells[k] = (literal ? literals_.data : output_.data)[at];
      } else {
        own.cells[k] = kLink + (2 * (at - output_.size));
        linked = true;
      }
    }
    return linked;
  }

  ZJ_TEAM bool follow_links(Cells& own) const {
    constexpr int kHops = 3;
    ZJ_UNROLL
    for (int hop = 0; hop < kHops; ++hop) {
      ZJ_UNROLL
      for (std::uint32_t& cell : own.cells) {
        const auto* cells = reinterpret_cast<const std::uint8_t*>(tile_.cells);
        if (cell >= kLink) cell = load<std::uint16_t>(cells + (cell - kLink));
      }
    }
    std::uint32_t all = 0;
    ZJ_UNROLL
    for (const std::uint32_t cell : own.cells) all |= cell;
    return all >= kLink;
  }

  ZJ_TEAM void make_tile(std::uint32_t size) {
    team_.each([&](std::uint32_t thread) {
      if (thread * kWarp < size) find_row(thread);
    });
    const std::uint32_t last = run_of(size - 1);
    run_ = last + (runs_[last + 1].start == output_.size + size ? 1 : 0);

    Own<Cells> own;
    bool linked =
        team_.any([&](std::uint32_t thread) { return find_cells(thread, size, own[thread]); });
    while (linked) {
      team_.each([&](std::uint32_t thread) {
        ZJ_UNROLL
        for (std::uint32_t k = 0; k < kTileDepth; ++k) {
          tile_.cells[thread + (k * kThreads)] = own[thread].cells[k];
        }
      });
      linked = team_.any([&](std::uint32_t thread) { return follow_links(own[thread]); });
    }
    team_.each([&](std::uint32_t thread) {
      std::uint8_t* to = output_.data + output_.size;
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kTileDepth; ++k) {
        const std::uint32_t byte = thread + (k * kThreads);
        if (byte < size) to[byte] = own[thread].cells[k];
      }
    });
    output_.size += size;
  }

  Team& team_;
  Runs& runs_;
  TileMemory& tile_;
  Input literals_;
  Output& output_;
  std::uint32_t count_ = 0;
  /// The run of the next byte.
  std::uint32_t run_ = 0;
};

}  // namespace zj::decode
