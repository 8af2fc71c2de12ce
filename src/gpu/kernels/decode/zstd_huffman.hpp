// Huffman-coded literals (RFC 8878, section 4.2).
//
// A decoder that starts in the middle of a code soon falls into step with the true one. So each
// thread decodes a segment of a stream from a guess, and again from where its neighbour ended,
// until nothing changes. At worst that takes as long as decoding the stream alone.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/ranks.hpp"
#include "gpu/kernels/decode/zstd_tree.hpp"

namespace zj::decode::zstd {

/// One thread's place in a stream. Positions are in bits, and count from the aligned address at or
/// before the stream. The thread keeps the next bytes in its own column of shared memory.
class CodeReader {
 public:
  static constexpr std::int32_t kQuads = 5;
  using Columns = std::uint32_t[4 * kQuads][kThreads];

  ZJ_TEAM static std::int32_t floor_of(Input stream) {
    return static_cast<std::int32_t>(8 * misalignment(stream.data, 16));
  }

  /// The table has a symbol above the length of its code, for each value of the next `log` bits.
  ZJ_TEAM CodeReader(Input stream, std::int32_t position, const std::uint16_t* table,
                     std::uint32_t log, Columns& columns, std::uint32_t thread)
      : stream_(stream),
        position_(position),
        table_(table),
        unused_(32 - log),
        columns_(columns),
        thread_(thread) {}

  [[nodiscard]] ZJ_TEAM std::int32_t position() const { return position_; }

  /// Runs `step`, which takes at most 8 codes, for as long as `more` says. The threads of a warp
  /// fetch at the same time, so that they wait once.
  ZJ_TEAM void repeat(auto more, auto step) {
    constexpr std::int32_t kReserve = 96 + (4 * kLongestCode);
    while (more()) {
      if (position_ - bottom_ < kReserve) fetch();
      ZJ_NO_UNROLL
      do step();
      while (more() && position_ - bottom_ >= kReserve);
    }
  }

  /// The symbols of the next codes, the first in the low byte.
  template <std::uint32_t kCodes>
  ZJ_TEAM std::uint32_t take() {
    const std::int32_t last = position_ - bottom_ - 1;
    const std::uint32_t row = static_cast<std::uint32_t>(last) / 32;
    const std::uint32_t middle = columns_[row - 1][thread_];
    std::uint32_t high = shift_up(columns_[row][thread_], middle, ~last);
    std::uint32_t low = shift_up(middle, columns_[row - 2][thread_], ~last);
    std::uint32_t symbols = 0;
    std::uint32_t sum = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kCodes; ++i) {
      const std::uint32_t found = table_[high >> unused_];
      high = shift_up(high, low, found);
      low = shift_up(low, 0, found);
      symbols |= (found >> 8U) << (8 * i);
      sum += found;
    }
    position_ -= sum & 0xFFU;
    return symbols;
  }

 private:
  ZJ_TEAM void fetch() {
    bottom_ = 128 * (((position_ + 127) >> 7) - kQuads);
    const std::int32_t at = (bottom_ - floor_of(stream_)) / 8;
    const auto keep = [&](std::int32_t index, Quad quad) {
      for (int i = 0; i < 4; ++i) columns_[(4 * index) + i][thread_] = quad.words[i];
    };
    if (holds(stream_, at, 16 * kQuads)) {
      Quad quads[kQuads];
      for (int i = 0; i < kQuads; ++i) quads[i] = load<Quad>(stream_.data + at + (16 * i));
      for (int i = 0; i < kQuads; ++i) keep(i, quads[i]);
    } else {
      ZJ_NO_UNROLL
      for (int i = 0; i < kQuads; ++i) keep(i, quad_at(stream_, at + (16 * i)));
    }
  }

  Input stream_;
  std::int32_t position_;
  /// Of the column.
  std::int32_t bottom_ = position_;
  const std::uint16_t* table_;
  std::uint32_t unused_;
  Columns& columns_;
  std::uint32_t thread_;
};

class HuffmanDecoder {
  /// A segment is counted in parts, so that a second walk can stop where it meets the first.
  static constexpr std::int32_t kParts = 4;

 public:
  struct Memory {
    Ranks<std::uint8_t, kLongestCode + 1, 256> ranks;
    std::uint16_t table[1U << kLongestCode];
    CodeReader::Columns columns;
    /// For each part, its number of codes above how far the last reaches past its end.
    std::uint32_t marks[kParts][kThreads];
    std::int32_t exits[kThreads];
  };

  ZJ_TEAM HuffmanDecoder(Team& team, Memory& memory, const Tree& tree)
      : team_(team), memory_(memory), log_(tree.log) {
    team.each([&](std::uint32_t thread) {
      if (thread - 1 < log_) memory.ranks.collect(thread, tree.weights, tree.symbols);
    });
    team.each([&](std::uint32_t thread) { fill_table(thread); });
  }

  /// Decodes `size` literals from one stream, or from a jump table and four.
  ZJ_TEAM Status decode(Input input, bool four, std::uint8_t* to, std::uint32_t size) {
    if (memory_.ranks.counts[1] == 0 || (four && (input.size < 10 || size < 6))) {
      return Status::malformed;
    }
    const std::uint32_t crew = four ? kThreads / 4 : kThreads;
    const std::uint32_t stride = common_length();
    Own<Segment> segments;
    if (team_.any([&](std::uint32_t thread) {
          const Input stream = four ? one_of_four(input, thread / crew) : input;
          return !cut(stream, thread % crew, crew, stride, segments[thread]);
        })) {
      return Status::irregular;
    }
    for (bool moved = true, again = false; moved; again = true) {
      team_.each([&](std::uint32_t thread) { count(thread, segments[thread], again); });
      moved = team_.any([&](std::uint32_t thread) {
        Segment& segment = segments[thread];
        segment.stale = thread % crew != 0 && segment.entry != memory_.exits[thread - 1];
        if (segment.stale) segment.entry = memory_.exits[thread - 1];
        return segment.stale && segment.high > segment.low;
      });
    }
    Own<std::uint32_t> before;
    const auto total =
        team_.scan(before, [&](std::uint32_t thread) { return segments[thread].count; });
    const bool inexact = team_.any([&](std::uint32_t thread) {
      const Segment& segment = segments[thread];
      const bool last =
          segment.high > segment.low && segment.low == CodeReader::floor_of(segment.stream);
      return (thread % crew == 0 && before[thread] != thread / crew * ((size + 3) / 4)) ||
             (last && memory_.exits[thread] != segment.low);
    });
    if (inexact || total != size) return Status::irregular;
    team_.each([&](std::uint32_t thread) { write(thread, segments[thread], to + before[thread]); });
    return Status::ok;
  }

 private:
  /// A thread has the codes whose top bits lie between `low` and `high`.
  struct Segment {
    Input stream;
    std::int32_t low;
    std::int32_t high;
    /// Just above its first code.
    std::int32_t entry;
    std::uint32_t count;
    bool stale;
  };

  ZJ_TEAM void fill_table(std::uint32_t thread) {
    std::uint32_t weight = 0;
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    for (std::uint32_t entry = thread; entry < 1U << log_; entry += kThreads) {
      while (entry >= end) {
        start = end;
        end += std::uint32_t{memory_.ranks.counts[weight + 1]} << weight;
        ++weight;
      }
      const std::uint32_t symbol = memory_.ranks.symbols[weight][(entry - start) >> (weight - 1)];
      memory_.table[entry] = (symbol << 8U) | (log_ + 1 - weight);
    }
  }

  /// What divides the length of every code. A guess that is off by less never falls into step.
  [[nodiscard]] ZJ_TEAM std::uint32_t common_length() const {
    std::uint32_t common = log_;
    for (std::uint32_t weight = 2; weight <= log_ && common > 1; ++weight) {
      for (std::uint32_t other = memory_.ranks.counts[weight] != 0 ? log_ + 1 - weight : 0;
           other != 0;) {
        const std::uint32_t rest = common % other;
        common = other;
        other = rest;
      }
    }
    return common;
  }

  /// Empty if the jump table leads outside the input.
  ZJ_TEAM static Input one_of_four(Input input, std::uint32_t index) {
    const auto size_of = [&](std::uint32_t i) {
      return load_le<std::uint32_t>(input.data + (2 * i), 2);
    };
    std::uint32_t start = 6;
    for (std::uint32_t i = 0; i < index; ++i) start += size_of(i);
    const std::uint32_t end = index < 3 ? start + size_of(index) : input.size;
    return start < end && end <= input.size ? input.part(start, end - start) : input.part(0, 0);
  }

  ZJ_TEAM static bool cut(Input stream, std::int32_t index, std::int32_t crew, std::int32_t stride,
                          Segment& segment) {
    constexpr std::int32_t kFewestBits = 384;
    const std::int32_t bits = top_of(stream);
    const std::int32_t each = round_up(most(ceil_div(bits, crew), kFewestBits), stride);
    const std::int32_t floor = CodeReader::floor_of(stream);
    const std::int32_t high = floor + most(bits - (index * each), 0);
    segment = {.stream = stream,
               .low = most(high - each, floor),
               .high = high,
               .entry = high,
               .stale = true};
    return bits >= 0;
  }

  [[nodiscard]] ZJ_TEAM CodeReader reader_of(std::uint32_t thread, const Segment& segment) const {
    return {segment.stream, segment.entry, memory_.table, log_, memory_.columns, thread};
  }

  ZJ_TEAM void count(std::uint32_t thread, Segment& segment, bool again) const {
    constexpr std::int32_t kShortestPart = 640;
    if (!segment.stale || (again && segment.high == segment.low)) return;
    const std::int32_t part_bits =
        most(ceil_div(segment.high - segment.low, kParts), kShortestPart);
    CodeReader reader = reader_of(thread, segment);
    std::int32_t end = segment.high;
    ZJ_NO_UNROLL
    for (std::int32_t part = 0; end > segment.low; ++part) {
      end = most(end - part_bits, segment.low);
      std::uint32_t codes = 0;
      const std::int32_t near_end = end + static_cast<std::int32_t>(3 * log_);
      reader.repeat([&] { return reader.position() > near_end; },
                    [&] {
                      reader.take<4>();
                      codes += 4;
                    });
      reader.repeat([&] { return reader.position() > end; },
                    [&] {
                      reader.take<1>();
                      ++codes;
                    });
      std::uint32_t& mark = memory_.marks[part][thread];
      const std::uint32_t past = end - reader.position();
      const bool met = again && mark % 16 == past;
      segment.count += codes - (again ? mark / 16 : 0);
      mark = (16 * codes) + past;
      if (met) return;
    }
    memory_.exits[thread] = reader.position();
  }

  /// Threads write far apart, so each gathers whole words.
  ZJ_TEAM void write(std::uint32_t thread, const Segment& segment, std::uint8_t* to) const {
    CodeReader reader = reader_of(thread, segment);
    std::uint32_t at = 0;
    const auto singly = [&](std::uint32_t end) {
      reader.repeat([&] { return at < end; }, [&] { to[at++] = reader.take<1>(); });
    };
    singly(least(segment.count, (8 - misalignment(to, 8)) % 8));
    reader.repeat([&] { return at + 8 <= segment.count; },
                  [&] {
                    const std::uint64_t first = reader.take<4>();
                    store(to + at, first | (std::uint64_t{reader.take<4>()} << 32U));
                    at += 8;
                  });
    singly(segment.count);
  }

  Team& team_;
  Memory& memory_;
  std::uint32_t log_;
};

}  // namespace zj::decode::zstd
