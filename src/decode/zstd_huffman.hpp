// Huffman-coded literals (RFC 8878, section 4.2).
//
// A decoder that starts in the middle of a code soon falls into step with the true one. So each
// thread decodes a segment of a stream from a guess, and again from where its neighbour ended, until
// nothing changes. At worst that takes as long as decoding the stream alone.
#pragma once

#include <cstdint>

#include "decode/ranks.hpp"
#include "decode/zstd_fse.hpp"

namespace zj::decode::zstd {

/// The RFC says 11, and libzstd reads 12.
inline constexpr std::uint32_t kLongestCode = 12;

/// The weights of a complete code. One of weight w has `log + 1 - w` bits.
struct Tree {
  std::uint8_t weights[256];
  std::uint16_t symbols;
  std::uint8_t log;
};

struct TreeWork {
  Distribution distribution;
  State table[64];
  std::uint32_t words[kMostSymbols];
};

/// Returns how many there are, or 0.
ZJ_TEAM std::uint32_t read_coded_weights(Input input, TreeWork& work, std::uint8_t* weights) {
  const std::uint32_t described = read_distribution(input, kMostSymbols, 6, work.distribution);
  if (described == 0) return 0;
  build_table(work.distribution, work.table, work.words,
              [](std::uint32_t symbol) { return State::meaning(symbol, 0); });
  const Input bits = input.from(described);
  const std::uint32_t log = work.distribution.log;
  std::int32_t position = top_of(bits);
  std::uint64_t window = window_below(bits, position);
  std::int32_t refill_at = position - 58;
  // Two states take turns, until one wants more bits than are left.
  State turn = work.table[take_bits(window, 0, log)];
  State other = work.table[take_bits(window, 0, log)];
  position -= 2 * log;
  if (position < 0) return 0;
  for (std::uint32_t count = 0; count < 254;) {
    weights[count++] = turn.value_lead();
    if (position < refill_at) {
      window = window_below(bits, position);
      refill_at = position - 58;
    }
    position -= turn.next_bits();
    if (position < 0) {
      weights[count++] = other.value_lead();
      return count;
    }
    const State next = work.table[take_bits(window, turn.next_lead(), turn.next_bits()) - (1U << log)];
    turn = other;
    other = next;
  }
  return 0;
}

/// Returns how many bytes the description takes, or 0 if it is malformed.
ZJ_TEAM std::uint32_t read_tree(Input input, TreeWork& work, Tree& tree) {
  if (input.size == 0) return 0;
  const std::uint32_t header = input.data[0];
  const std::uint32_t size = header < 128 ? header : (header - 126) / 2;
  if (size >= input.size) return 0;
  std::uint32_t count = header - 127;
  if (header < 128) {
    count = read_coded_weights(input.part(1, size), work, tree.weights);
  } else {
    for (std::uint32_t i = 0; i < count; ++i) {
      tree.weights[i] = (input.data[1 + (i / 2)] >> (i % 2 == 0 ? 4U : 0U)) & 15U;
    }
  }
  std::uint32_t sum = 0;
  for (std::uint32_t i = 0; i < count; ++i) sum += (1U << least<std::uint32_t>(tree.weights[i], 15)) / 2;
  if (sum == 0 || sum >= 1U << kLongestCode) return 0;
  // The last symbol's weight is what completes the code.
  tree.log = highest_one(sum) + 1;
  const std::uint32_t rest = (1U << tree.log) - sum;
  if (count_ones(rest) != 1) return 0;
  tree.weights[count] = highest_one(rest) + 1;
  tree.symbols = count + 1;
  return 1 + size;
}

class HuffmanDecoder {
 public:
  struct Memory {
    Ranks<std::uint8_t, kLongestCode + 1, 256> ranks;
    /// A symbol above the length of its code, for each value of the next `log` bits.
    std::uint16_t table[1U << kLongestCode];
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
    for (bool moved = true; moved;) {
      team_.each([&](std::uint32_t thread) { count(segments[thread], memory_.exits[thread]); });
      moved = team_.any([&](std::uint32_t thread) {
        Segment& segment = segments[thread];
        segment.stale = thread % crew != 0 && segment.high > 0 && segment.entry != memory_.exits[thread - 1];
        if (segment.stale) segment.entry = memory_.exits[thread - 1];
        return segment.stale;
      });
    }
    Own<std::uint64_t> before;
    const auto total = team_.scan(before, [&](std::uint32_t thread) { return segments[thread].count; });
    const bool inexact = team_.any([&](std::uint32_t thread) {
      const Segment& segment = segments[thread];
      return (thread % crew == 0 && before[thread] != thread / crew * ((size + 3) / 4)) ||
             (segment.high > 0 && segment.low == 0 && memory_.exits[thread] != floor_of(segment.stream));
    });
    if (inexact || total != size) return Status::irregular;
    team_.each([&](std::uint32_t thread) { write(segments[thread], to + before[thread]); });
    return Status::ok;
  }

 private:
  /// Positions are in bits, and both they and quads count from the aligned address at or before
  /// the stream. A thread has the codes whose top bits lie in its quads.
  struct Segment {
    Input stream;
    std::int32_t low;
    std::int32_t high;
    /// Just above its first code.
    std::int32_t entry;
    std::uint32_t count;
    bool stale;
  };

  ZJ_TEAM static std::int32_t floor_of(Input stream) {
    return static_cast<std::int32_t>(8 * misalignment(stream.data, 16));
  }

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
      for (std::uint32_t other = memory_.ranks.counts[weight] != 0 ? log_ + 1 - weight : 0; other != 0;) {
        const std::uint32_t rest = common % other;
        common = other;
        other = rest;
      }
    }
    return common;
  }

  /// Empty if the jump table leads outside the input.
  ZJ_TEAM static Input one_of_four(Input input, std::uint32_t index) {
    const auto size_of = [&](std::uint32_t i) { return load_le<std::uint32_t>(input.data + (2 * i), 2); };
    std::uint32_t start = 6;
    for (std::uint32_t i = 0; i < index; ++i) start += size_of(i);
    const std::uint32_t end = index < 3 ? start + size_of(index) : input.size;
    return start < end && end <= input.size ? input.part(start, end - start) : input.part(0, 0);
  }

  ZJ_TEAM static bool cut(Input stream, std::int32_t index, std::int32_t crew, std::int32_t stride,
                          Segment& segment) {
    constexpr std::int32_t kFewestQuads = 4;
    if (top_of(stream) < 0) return false;
    const std::int32_t top = floor_of(stream) + top_of(stream);
    const std::int32_t quads = (top + 127) / 128;
    const std::int32_t each = most((quads + crew - 1) / crew, kFewestQuads);
    const std::int32_t high = most(quads - (index * each), 0);
    segment = {.stream = stream,
               .low = most(high - each, 0),
               .high = high,
               .entry = top - round_up(most(top - (128 * high), 0), stride),
               .stale = true};
    return true;
  }

  /// Returns the position above the next segment's first code.
  ZJ_TEAM std::int32_t walk(const Segment& segment, auto visit) const {
    const std::int32_t floor = floor_of(segment.stream);
    const auto quad_of = [&](std::int32_t quad) { return quad_at(segment.stream, (16 * quad) - (floor / 8)); };
    std::int32_t used = (128 * segment.high) - segment.entry;
    Quad next = quad_of(segment.high - 1);
    for (std::int32_t quad = segment.high - 1; quad >= segment.low; --quad) {
      const Quad words = next;
      next = quad_of(quad - 1);
      ZJ_UNROLL
      for (int i = 3; i >= 0; --i) {
        const std::uint32_t below = i > 0 ? words.words[i - 1] : next.words[3];
        const std::int32_t limit = least((128 * quad) + (32 * (i + 1)) - floor, 32);
        while (used < limit) {
          const std::uint32_t found = memory_.table[shift_up(words.words[i], below, used) >> (32 - log_)];
          used += found & 0xFFU;
          visit(found >> 8U);
        }
        used -= 32;
      }
    }
    return (128 * segment.low) - used;
  }

  ZJ_TEAM void count(Segment& segment, std::int32_t& exit) const {
    if (!segment.stale) return;
    std::uint32_t codes = 0;
    exit = walk(segment, [&](std::uint32_t /*symbol*/) { ++codes; });
    segment.count = codes;
  }

  /// Threads write far apart, so each gathers whole words.
  ZJ_TEAM void write(const Segment& segment, std::uint8_t* to) const {
    const std::uint32_t first = misalignment(to, 8);
    std::uint32_t end = first;
    std::uint64_t word = 0;
    const auto write_bytes = [&](std::uint32_t from) {
      for (std::uint32_t at = most(from, first); at < end; ++at) {
        to[at - first] = word >> (64 - (8 * (end - at)));
      }
    };
    std::uint64_t head = 0;
    walk(segment, [&](std::uint32_t symbol) {
      word = (word >> 8U) | (std::uint64_t{symbol} << 56U);
      if (++end % 8 != 0) return;
      if (end > 8) {
        store(to + (end - 8 - first), word);
      } else {
        head = word;
      }
    });
    write_bytes(end / 8 * 8);
    if (end < 8) return;
    word = head;
    end = 8;
    write_bytes(0);
  }

  Team& team_;
  Memory& memory_;
  std::uint32_t log_;
};

}  // namespace zj::decode::zstd
