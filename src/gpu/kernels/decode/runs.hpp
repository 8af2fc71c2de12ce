// The half that all the formats share: turning literals and matches into bytes.
//
// A match may repeat bytes that are being written at the same time. So the output is made a tile
// at a time. Each byte of a tile is either known at once, or is a link to an earlier byte of the
// tile, and following the links in rounds resolves any chain of them in logarithmic time.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/copy.hpp"

namespace zj::decode {

/// Where the bytes of a run come from: their own positions plus a shift, among the literals or in
/// the output; or else one fixed position of the output.
struct Source {
  static constexpr std::uint32_t kLiteral = 1;
  static constexpr std::uint32_t kFixed = 2;

  std::uint32_t packed;

  ZJ_TEAM static Source of(std::uint32_t shift, std::uint32_t kind) {
    return {(shift << 2U) | kind};
  }
  [[nodiscard]] ZJ_TEAM bool is_literal() const { return (packed & kLiteral) != 0; }
  [[nodiscard]] ZJ_TEAM std::uint32_t of_byte(std::uint32_t position) const {
    return (static_cast<std::int32_t>(packed) >> 2) + ((packed & kFixed) != 0 ? 0 : position);
  }
};

inline constexpr std::uint32_t kMostRuns = (8 * kThreads) + 2;
inline constexpr std::uint32_t kTileDepth = 16;
inline constexpr std::uint32_t kTile = kTileDepth * kThreads;

/// A warp's worth of bytes: the run of the first, and a bit for each other that starts a run.
struct alignas(8) RunRow {
  std::uint32_t run;
  std::uint32_t starts;

  [[nodiscard]] ZJ_TEAM std::uint32_t run_of(std::uint32_t lane) const {
    return run + count_ones(starts << (kWarp - 1 - lane));
  }
};

struct TileMemory {
  RunRow rows[kTile / kWarp];
  std::uint16_t cells[kTile];
};

/// A run is the output from its start up to the next run's, which is later.
struct Runs {
  std::uint32_t starts[kMostRuns + 1];
  Source sources[kMostRuns + 1];
};

/// A size in bytes and a number of runs, as one number that a scan can sum.
struct Tally {
  static constexpr unsigned kRunBits = 20;

  std::uint64_t packed = 0;

  /// Counts a run unless it is empty.
  ZJ_TEAM void add(std::uint32_t length) {
    packed += (std::uint64_t{length} << kRunBits) + (length != 0 ? 1 : 0);
  }
  ZJ_TEAM Tally operator+(Tally later) const { return {packed + later.packed}; }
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

  ZJ_TEAM void literals(std::uint32_t at, std::uint32_t length) {
    add(Source::of(at - position_, Source::kLiteral), length);
  }
  ZJ_TEAM void match(std::uint32_t distance, std::uint32_t length) {
    add(distance == 1 ? Source::of(position_ - 1, Source::kFixed)
                      : Source::of(0 - least(distance, kLargestStream), 0),
        length);
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t position() const { return position_; }

 private:
  ZJ_TEAM void add(Source source, std::uint32_t length) {
    if (length != 0) {
      runs_.starts[index_] = position_;
      runs_.sources[index_++] = source;
    }
    position_ += length;
  }

  Runs& runs_;
  std::uint32_t index_;
  std::uint32_t position_;
};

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

  /// Whether a thread's share of the runs take their bytes from where there are some. One more run
  /// gives the rest of the last tile something harmless to read.
  ZJ_TEAM bool are_sound(std::uint32_t thread, std::uint32_t end) {
    if (thread == 0) {
      runs_.starts[count_] = end;
      runs_.sources[count_] = Source::of(0, Source::kFixed);
    }
    bool sound = true;
    for (std::uint32_t i = thread; i < count_; i += kThreads) {
      const std::uint32_t start = runs_.starts[i];
      const std::uint32_t length = (i + 1 < count_ ? runs_.starts[i + 1] : end) - start;
      const std::uint32_t from = runs_.sources[i].of_byte(start);
      sound &= runs_.sources[i].is_literal() ? std::uint64_t{from} + length <= literals_.size
                                             : from < start;
    }
    return sound;
  }

  ZJ_TEAM bool copy_long_run() {
    const std::uint32_t left = runs_.starts[run_ + 1] - output_.size;
    if (left < kLongRun) return false;
    const Source source = runs_.sources[run_];
    const std::uint32_t start = runs_.starts[run_];
    const std::uint32_t distance = start - source.of_byte(start);
    std::uint8_t* to = output_.data + output_.size;
    std::uint32_t size = left;
    if (!source.is_literal() && distance == 1) {
      fill_bytes(team_, to, to[-1], size);
    } else {
      const std::uint8_t* from = nullptr;
      if (source.is_literal()) {
        from = literals_.data + source.of_byte(output_.size);
      } else {  // any number of whole periods repeats too
        const std::uint32_t reach = (output_.size - start + distance) / distance * distance;
        if (reach < kLongRun) return false;
        from = to - reach;
        size = least(left, reach);
      }
      copy_bytes(team_, to, from, size);
    }
    output_.size += size;
    run_ += size == left ? 1 : 0;
    return true;
  }

  ZJ_TEAM void find_row(std::uint32_t row) {
    constexpr std::uint32_t kTogether = 4;
    const std::uint32_t at = output_.size + (kWarp * row);
    std::uint32_t run = run_;
    for (std::uint32_t span = least(count_ - run_, kWarp * row) + 1; span > 1;) {
      const std::uint32_t part = ceil_div(span, kTogether);
      std::uint32_t passed = 0;
      ZJ_UNROLL
      for (std::uint32_t i = 1; i < kTogether; ++i) {
        passed += runs_.starts[least(run + (i * part), count_)] <= at ? part : 0;
      }
      run = least(run + passed, count_);
      span = part;
    }
    std::uint32_t starts = 0;
    for (std::uint32_t next = run + 1, offset = 0; next <= count_ && offset < kWarp;) {
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < kTogether; ++i) {
        offset = runs_.starts[least(next++, count_)] - at;
        starts |= offset < kWarp ? 1U << offset : 0;
      }
    }
    tile_.rows[row] = {.run = run, .starts = starts};
  }

  /// Returns whether any of the thread's cells is a link. Within a group there is no branch, so
  /// that its loads overlap.
  ZJ_TEAM bool find_cells(std::uint32_t thread, std::uint32_t size, Cells& own) const {
    constexpr std::uint32_t kGroup = 4;
    const RunRow* rows = tile_.rows + (thread / kWarp);
    const std::uint32_t first = output_.size;
    std::uint32_t furthest = 0;
    own = {};
    ZJ_UNROLL
    for (std::uint32_t group = 0; group < kTileDepth; group += kGroup) {
      if (group * kThreads >= size) break;
      Source sources[kGroup];
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kGroup; ++k) {
        sources[k] =
            runs_.sources[RunRow(rows[(group + k) * (kThreads / kWarp)]).run_of(thread % kWarp)];
      }
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kGroup; ++k) {
        const std::uint32_t at = sources[k].of_byte(first + thread + ((group + k) * kThreads));
        const bool literal = sources[k].is_literal();
        const bool linked = !literal && at >= first;
        const std::uint32_t link = linked ? kLink + (2 * (at - first)) : 0;
        furthest |= link;
        own.cells[group + k] =
            load_unless(linked, link, literal ? literals_.data : output_.data, at);
      }
    }
    return furthest != 0;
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
      if (thread < kTile / kWarp) find_row(thread);
    });
    const std::uint32_t last = tile_.rows[(size - 1) / kWarp].run_of((size - 1) % kWarp);
    run_ = last + (runs_.starts[last + 1] == output_.size + size ? 1 : 0);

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
        if (thread + (k * kThreads) < size) (to + thread)[k * kThreads] = own[thread].cells[k];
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
