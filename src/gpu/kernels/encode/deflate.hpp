// Raw Deflate (RFC 1951).
//
// Each of our blocks becomes a few of Deflate's, called parts here, so that their codes follow the
// values about as closely as zlib's do. It ends at a whole byte, as after a flush.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_header.hpp"
#include "gpu/kernels/encode/batch.hpp"
#include "gpu/kernels/encode/bit_writer.hpp"
#include "gpu/kernels/encode/huffman.hpp"

namespace zj::encode::deflate {

using decode::deflate::BlockType, decode::deflate::kEndOfBlock;

/// The symbols of the three codes are numbered together.
inline constexpr std::uint32_t kFirstDistance = 288;
inline constexpr std::uint32_t kFirstOfHeader = kFirstDistance + 32;
inline constexpr std::uint32_t kHeaderSymbols = 19;
inline constexpr std::uint32_t kSymbols = kFirstOfHeader + kHeaderSymbols;
inline constexpr std::uint32_t kLongestMatch = 258;

/// The index of the first match that ends behind a position.
ZJ_TEAM std::uint32_t match_behind(const Block& block, std::uint32_t position) {
  return count_passing(block.match_count,
                       [&](std::uint32_t i) { return block.match(i).end() <= position; });
}

/// Calls `visit(symbol, extra, bits)` for a match, in as many pieces as it takes.
ZJ_TEAM void visit_match(Match match, auto visit) {
  const std::uint32_t far = match.distance - 1;
  const std::uint32_t far_bits = highest_one(far | 2U) - 1;
  for (std::uint32_t left = match.length; left > 0;) {
    const std::uint32_t length = left <= kLongestMatch ? left : least(kLongestMatch, left - 3);
    const std::uint32_t more = length - 3;
    const std::uint32_t bits = length == kLongestMatch ? 0 : highest_one(more | 4U) - 2;
    visit(length == kLongestMatch ? 285 : 257 + (4 * bits) + (more >> bits), low_bits(more, bits),
          bits);
    visit(kFirstDistance + (2 * far_bits) + (far >> far_bits), low_bits(far, far_bits), far_bits);
    left -= length;
  }
}

/// Likewise for the literals and matches that start in a share. `next` is its `match_behind`.
ZJ_TEAM void visit_symbols(const Block& block, Share share, std::uint32_t next, auto visit) {
  const Window window = block.window();
  for (std::uint32_t at = share.begin; at < share.end; ++next) {
    const Match match = block.match(next);
    for (const std::uint32_t end = least(match.start, share.end); at < end; at += 8) {
      const Words<1> bytes = window.words_at<1>(at);
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < 8; ++i) {
        if (at + i < end) visit(bytes.byte(i), 0, 0);
      }
    }
    if (match.start >= share.begin && match.start < share.end) visit_match(match, visit);
    at = match.end();
  }
}

/// Every thread has a copy.
class Part {
 public:
  struct Memory {
    std::uint32_t counts[kSymbols];
    Code codes[kSymbols];
    CodeBuilder builder;
  };

  /// No match crosses the ends of `range`.
  ZJ_TEAM Part(Memory& memory, const Block& block, Share range)
      : memory_(memory),
        block_(block),
        range_(range),
        last_(block.is_last() && range.end == block.size) {}

  /// In the type that takes the least space.
  ZJ_TEAM void write(Team& team, BitWriter& output) {
    Own<std::uint32_t> next;
    const std::uint32_t extra_bits = count(team, next);
    const Costs costs = build_codes(team);
    const std::uint32_t size = range_.end - range_.begin;
    if (least(costs.dynamic, costs.fixed) + extra_bits + 3 >= 8 * (size + 4)) {
      store(team, output);
      return;
    }
    const BlockType type = costs.fixed <= costs.dynamic ? BlockType::fixed : BlockType::dynamic;
    if (type == BlockType::fixed) {
      team.each([&](std::uint32_t thread) {
        for (std::uint32_t i = thread; i < kFirstOfHeader; i += kThreads) {
          memory_.codes[i] = Code::of(0, fixed_length(i));
        }
      });
    }
    ZJ_NO_UNROLL
    for (std::uint32_t i = 0; i < 3; ++i) {
      const auto [first, end] = alphabet(i);
      memory_.builder.assign(team, end - first, CodeOrder::shortest_first, memory_.codes + first);
    }
    output.write(team, [&](std::uint32_t thread, auto& sink) { put_header(type, thread, sink); });
    output.write(team, [&](std::uint32_t thread, auto& sink) {
      visit_symbols(block_, share_of(thread), next[thread], putter(sink));
      if (thread == kThreads - 1) putter(sink)(kEndOfBlock, 0, 0);
    });
  }

  ZJ_TEAM void store(Team& team, BitWriter& output) const {
    constexpr std::uint32_t kMostStored = 65535;
    std::uint32_t at = range_.begin;
    for (bool more = true; more;) {
      const std::uint32_t size = least(range_.end - at, kMostStored);
      more = at + size < range_.end;
      start_stored(team, output, size, last_ && !more);
      output.copy(team, block_.window().data + at, size);
      at += size;
    }
  }

  ZJ_TEAM static void start_stored(Team& team, BitWriter& output, std::uint32_t size, bool last) {
    const std::uint32_t bits = round_up(output.position() + 3, 8U) - output.position();
    output.write(team, [&](std::uint32_t thread, auto& sink) {
      if (thread != 0) return;
      sink.put(last ? 1 : 0, bits);
      sink.put(size | (~size << 16U), 32);
    });
  }

 private:
  /// In bits, without the extra bits of matches.
  struct Costs {
    std::uint32_t dynamic = 0;
    std::uint32_t fixed = 0;

    ZJ_TEAM Costs operator+(const Costs& later) const {
      return {.dynamic = dynamic + later.dynamic, .fixed = fixed + later.fixed};
    }
  };

  ZJ_TEAM static Share alphabet(std::uint32_t code) {
    if (code == 0) return {.begin = 0, .end = kFirstDistance};
    return code == 1 ? Share{kFirstDistance, kFirstOfHeader} : Share{kFirstOfHeader, kSymbols};
  }
  ZJ_TEAM static std::uint32_t fixed_length(std::uint32_t i) {
    return i >= kFirstDistance ? 5 : i < 144 || i >= 280 ? 8 : i < 256 ? 9 : 7;
  }
  /// The symbol whose length a header gives in this place.
  ZJ_TEAM static std::uint32_t header_symbol(std::uint32_t place) {
    if (place < 4) return kFirstOfHeader + ((16 + place) % kHeaderSymbols);
    return kFirstOfHeader + (place % 2 == 0 ? 6 + (place / 2) : 9 - (place / 2));
  }

  [[nodiscard]] ZJ_TEAM Share share_of(std::uint32_t thread) const {
    const auto [begin, end] = Share::of(thread, range_.end - range_.begin, 8);
    return {.begin = range_.begin + begin, .end = range_.begin + end};
  }

  ZJ_TEAM auto putter(auto& sink) const {
    return [&](std::uint32_t symbol, std::uint32_t extra, std::uint32_t bits) {
      const Code code = memory_.codes[symbol];
      sink.put(code.bits() | (extra << code.length()), code.length() + bits);
    };
  }
  ZJ_TEAM auto counter(std::uint32_t& extra_bits) const {
    return [&](std::uint32_t symbol, std::uint32_t /*extra*/, std::uint32_t bits) {
      add_to(memory_.counts[symbol], 1);
      extra_bits += bits;
    };
  }

  /// Returns the number of extra bits.
  ZJ_TEAM std::uint32_t count(Team& team, Own<std::uint32_t>& next) const {
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < kSymbols; i += kThreads) {
        memory_.counts[i] = i == kEndOfBlock ? 1 : 0;
      }
    });
    Own<std::uint32_t> before;
    return team.scan(before, [&](std::uint32_t thread) {
      std::uint32_t extra_bits = 0;
      next[thread] = match_behind(block_, share_of(thread).begin);
      visit_symbols(block_, share_of(thread), next[thread], counter(extra_bits));
      return extra_bits;
    });
  }

  /// Gives the three codes their lengths.
  ZJ_TEAM Costs build_codes(Team& team) {
    std::uint32_t header_bits = 0;
    ZJ_NO_UNROLL
    for (std::uint32_t i = 0; i < 3; ++i) {
      const Share symbols = alphabet(i);
      if (i == 2) header_bits = count_lengths(team);
      // Not every decoder takes a code of fewer than two symbols.
      serially(team, [&] {
        std::uint32_t used = 0;
        for (auto k = symbols.begin; k < symbols.end && used < 2; ++k)
          used += memory_.counts[k] != 0 ? 1 : 0;
        for (auto k = symbols.begin; used < 2; ++k) {
          if (memory_.counts[k] != 0) continue;
          memory_.counts[k] = 1;
          ++used;
        }
      });
      memory_.builder.measure(team, memory_.counts + symbols.begin, symbols.end - symbols.begin,
                              i == 2 ? 7 : 15, memory_.codes + symbols.begin);
    }
    header_count_ = most(
        4U, count_used(team, kHeaderSymbols, [](std::uint32_t i) { return header_symbol(i); }));
    Own<Costs> before;
    return Costs{.dynamic = 14 + (3 * header_count_) + header_bits} +
           team.scan(before, [&](std::uint32_t thread) {
             Costs costs;
             for (std::uint32_t i = thread; i < kSymbols; i += kThreads) {
               costs.dynamic += memory_.counts[i] * memory_.codes[i].length();
               costs.fixed += i < kFirstOfHeader ? memory_.counts[i] * fixed_length(i) : 0;
             }
             return costs;
           });
  }

  /// How many of some symbols there are up to the last that has a code.
  ZJ_TEAM std::uint32_t count_used(Team& team, std::uint32_t count, auto symbol_at) const {
    return count - team.first([&](std::uint32_t i) {
      return i < count && memory_.codes[symbol_at(count - 1 - i)].length() != 0;
    });
  }

  /// Counts the symbols that give the lengths of the first two codes, and returns their extra bits.
  ZJ_TEAM std::uint32_t count_lengths(Team& team) {
    length_count_ =
        kEndOfBlock + count_used(team, 30, [](std::uint32_t i) { return kEndOfBlock + i; });
    distance_count_ = count_used(team, 30, [](std::uint32_t i) { return kFirstDistance + i; });
    Own<std::uint32_t> before;
    return team.scan(before, [&](std::uint32_t thread) {
      std::uint32_t extra_bits = 0;
      visit_lengths(thread, counter(extra_bits));
      return extra_bits;
    });
  }

  /// A thread has the runs of equal lengths that start in its share.
  ZJ_TEAM void visit_lengths(std::uint32_t thread, auto visit) const {
    const std::uint32_t total = length_count_ + distance_count_;
    const auto length_at = [&](std::uint32_t i) {
      return memory_.codes[i < length_count_ ? i : kFirstDistance + i - length_count_].length();
    };
    const auto [begin, end] = Share::of(thread, total, 2);
    for (std::uint32_t i = begin; i < end; ++i) {
      const std::uint32_t length = length_at(i);
      if (i > 0 && length_at(i - 1) == length) continue;
      std::uint32_t run = 1;
      while (i + run < total && length_at(i + run) == length) ++run;
      visit_run(length, run, visit);
    }
  }

  ZJ_TEAM static void visit_run(std::uint32_t length, std::uint32_t run, auto visit) {
    for (std::uint32_t left = run, taken = 0; left > 0; left -= taken) {
      if (left < 3 || (length != 0 && left == run)) {
        taken = 1;
        visit(kFirstOfHeader + length, 0, 0);
      } else if (length != 0) {
        taken = least(left, 6U);
        visit(kFirstOfHeader + 16, taken - 3, 2);
      } else if (left < 11) {
        taken = left;
        visit(kFirstOfHeader + 17, taken - 3, 3);
      } else {
        taken = least(left, 138U);
        visit(kFirstOfHeader + 18, taken - 11, 7);
      }
    }
  }

  ZJ_TEAM void put_header(BlockType type, std::uint32_t thread, auto& sink) const {
    if (thread == 0) sink.put((last_ ? 1 : 0) + (2 * static_cast<std::uint32_t>(type)), 3);
    if (type == BlockType::fixed) return;
    if (thread == 0) {
      sink.put((length_count_ - 257) | ((distance_count_ - 1) << 5U) | ((header_count_ - 4) << 10U),
               14);
      for (std::uint32_t i = 0; i < header_count_; ++i) {
        sink.put(memory_.codes[header_symbol(i)].length(), 3);
      }
    }
    visit_lengths(thread, putter(sink));
  }

  Memory& memory_;
  const Block& block_;
  Share range_;
  bool last_;
  /// How many lengths the header gives for each code.
  std::uint32_t length_count_ = 0;
  std::uint32_t distance_count_ = 0;
  std::uint32_t header_count_ = 0;
};

struct CodeBlock {
  using Memory = Part::Memory;
  static constexpr const char* kName = "code";

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    BitWriter output(block.second_half(), Block::half_of(block.size) - 4);
    const std::uint32_t parts = count_parts(team, block);
    Share range{};
    for (std::uint32_t i = 1; i <= parts; ++i) {
      const std::uint32_t cut = block.size * i / parts;
      const Match match = block.match(match_behind(block, cut));
      range = {.begin = range.end, .end = match.start < cut ? match.end() : cut};
      if (range.begin == range.end && block.size > 0) continue;
      Part part(memory, block, range);
      if (batch.options.effort > 0) {
        part.write(team, output);
      } else {
        part.store(team, output);
      }
    }
    if (!block.is_last() && output.position() % 8 != 0) Part::start_stored(team, output, 0, false);
    serially(team, [&] { row.coded_size = output.size(); });
  }

 private:
  /// A power of two, so that parts tend to end where the planes of a shuffle do.
  ZJ_TEAM static std::uint32_t count_parts(Team& team, const Block& block) {
    constexpr std::uint32_t kLeastSymbols = 12000;
    Own<std::uint32_t> before;
    const std::uint32_t saved = team.scan(before, [&](std::uint32_t thread) {
      std::uint32_t sum = 0;
      for (std::uint32_t i = thread; i < block.match_count; i += kThreads) {
        sum += block.match(i).length - 1;
      }
      return sum;
    });
    return 1U << highest_one(((block.size - saved) / kLeastSymbols) | 1U);
  }
};

struct WriteBlock {
  using Memory = NoMemory;
  static constexpr const char* kName = "write";

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const EncodeBatch& batch,
                          const Block& block, Block& row) {
    const std::uint32_t index = block.position / kBlockSize;
    const auto start = sum_blocks<std::uint32_t>(
        team, &row - index, index, [](const Block& other) { return other.coded_size; });
    decode::copy_bytes(team, in_global_memory(batch.table.outputs[block.stream]) + start,
                       block.second_half(), block.coded_size);
    if (block.is_last()) serially(team, [&] { report(batch, block, start + block.coded_size); });
  }
};

struct Format {
  static constexpr std::uint32_t kShortest = 3;
  static constexpr std::uint32_t kFarthest = 32 * kKiB;
  static constexpr std::uint32_t kRemembered = 32 * kKiB;
  static constexpr std::uint32_t kLinksPerThread = 4;
  static constexpr std::uint32_t kLastLiterals = 0;
  static constexpr std::uint32_t kLastStart = kShortest;
  static constexpr bool kCodesEntropy = true;
  static constexpr bool kRepeats = false;

  using Code = CodeBlock;
  using Write = WriteBlock;

  ZJ_TEAM static std::uint32_t hashed_bytes(std::uint32_t percent, const Options& options) {
    return percent < 25                ? 3
           : percent < 50              ? 4
           : percent >= 90             ? 8
           : options.element_size == 4 ? 4
                                       : 5;
  }
  /// Each piece of a long match pays for its distance again, so a run had better take over.
  ZJ_TEAM static std::uint32_t longest(std::uint32_t distance) {
    return distance > kLongestPeriod ? kLongestMatch : kBlockSize;
  }
  ZJ_TEAM static std::int32_t gain(std::int32_t length, std::int32_t distance_bits) {
    return (4 * length) + 3 - distance_bits;
  }
};

}  // namespace zj::encode::deflate
