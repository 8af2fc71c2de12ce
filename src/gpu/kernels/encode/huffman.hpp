// Optimal prefix codes of limited length, by package-merge (Larmore and Hirschberg, 1990).
//
// Each level merges the sorted symbols with the pairs of the level before. Every item finds its own
// place by a binary search, so a level is one step.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/window.hpp"

namespace zj::encode {

struct Code {
  std::uint32_t packed;

  ZJ_TEAM static Code of(std::uint32_t bits, std::uint32_t length) {
    return {(bits << 8U) | length};
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t bits() const { return packed >> 8U; }
  [[nodiscard]] ZJ_TEAM std::uint32_t length() const { return packed & 0xFFU; }
};

enum class CodeOrder : std::uint8_t {
  /// Deflate's, with the first bit of a code lowest.
  shortest_first,
  /// zstd's.
  longest_first,
};

/// In shared memory.
class CodeBuilder {
 public:
  static constexpr std::uint32_t kSymbols = 288;
  static constexpr std::uint32_t kLongest = 15;

  /// Gives the codes their lengths, and returns the greatest. At least two counts are not 0.
  ZJ_TEAM std::uint32_t measure(Team& team, const std::uint32_t* counts, std::uint32_t symbols,
                                std::uint32_t longest, Code* codes) {
    const std::uint32_t used = sort(team, counts, symbols, codes);
    const std::uint32_t levels = least(longest, used - 1);
    std::uint32_t pairs = 0;
    for (std::uint32_t level = 0; level < levels; ++level) {
      team.each([&](std::uint32_t thread) {
        for (std::uint32_t i = thread; i < used + pairs; i += kThreads)
          merge(level, used, pairs, i);
      });
      pairs = (used + pairs) / 2;
    }
    serially(team, [&] {
      std::uint32_t items = (2 * used) - 2;
      for (std::uint32_t level = levels; level-- > 0;) {
        taken_[level] =
            count_passing(used, [&](std::uint32_t i) { return places_[level][i] < items; });
        items = 2 * (items - taken_[level]);
      }
    });
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < used; i += kThreads) {
        std::uint32_t length = 0;
        for (std::uint32_t level = 0; level < levels; ++level) length += i < taken_[level] ? 1 : 0;
        codes[low_bits(sorted_[i], kSymbolBits)] = Code::of(0, length);
        if (i == 0) greatest_ = length;
      }
    });
    return team.read(greatest_);
  }

  /// Gives codes that have their lengths the canonical bits.
  ZJ_TEAM void assign(Team& team, std::uint32_t symbols, CodeOrder order, Code* codes) {
    team.each([&](std::uint32_t thread) {
      if (thread > kLongest) return;
      for (std::uint32_t& word : members_[thread]) word = 0;
      taken_[thread] = 0;
    });
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < symbols; i += kThreads) {
        set_bits(members_[codes[i].length()][i / 32], 1U << (i % 32));
        add_to(taken_[codes[i].length()], 1);
      }
    });
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < symbols; i += kThreads) {
        const std::uint32_t length = codes[i].length();
        if (length == 0) continue;
        std::uint32_t before = 0;
        for (std::uint32_t other = 1; other <= kLongest; ++other) {
          const bool earlier = order == CodeOrder::shortest_first ? other < length : other > length;
          before += earlier ? taken_[other] << (kLongest - other) : 0;
        }
        std::uint32_t bits = before >> (kLongest - length);
        for (std::uint32_t word = 0; word < i / 32; ++word)
          bits += count_ones(members_[length][word]);
        bits += count_ones(low_bits(members_[length][i / 32], i % 32));
        if (order == CodeOrder::shortest_first) bits = decode::reverse_bits(bits) >> (32 - length);
        codes[i] = Code::of(bits, length);
      }
    });
  }

 private:
  static constexpr std::uint32_t kSymbolBits = 9;

  /// Sorts the symbols that occur by their counts, clears all codes, and returns how many occur.
  ZJ_TEAM std::uint32_t sort(Team& team, const std::uint32_t* counts, std::uint32_t symbols,
                             Code* codes) {
    std::uint32_t* keys = lists_[0];
    Own<std::uint32_t> before;
    const std::uint32_t used = team.scan(before, [&](std::uint32_t thread) {
      const auto [begin, end] = Share::of(thread, symbols, 1);
      std::uint32_t count = 0;
      for (std::uint32_t i = begin; i < end; ++i) count += counts[i] != 0 ? 1 : 0;
      return count;
    });
    team.each([&](std::uint32_t thread) {
      const auto [begin, end] = Share::of(thread, symbols, 1);
      for (std::uint32_t i = begin; i < end; ++i) {
        if (counts[i] != 0) keys[before[thread]++] = (counts[i] << kSymbolBits) | i;
        codes[i] = {};
      }
      if (thread < 3) keys[used + thread] = ~0U;
    });
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < used; i += kThreads) {
        const std::uint32_t key = keys[i];
        std::uint32_t rank = 0;
        for (std::uint32_t other = 0; other < used; other += 4) {
          const auto four = load<Quad>(reinterpret_cast<const std::uint8_t*>(keys + other));
          for (const std::uint32_t one : four.words) rank += one < key ? 1 : 0;
        }
        sorted_[rank] = key;
      }
    });
    return used;
  }

  /// Places a symbol, or from `used` on a pair.
  ZJ_TEAM void merge(std::uint32_t level, std::uint32_t used, std::uint32_t pairs,
                     std::uint32_t item) {
    const std::uint32_t* earlier = lists_[(level + 1) % 2];
    const auto of_symbol = [&](std::uint32_t i) { return sorted_[i] >> kSymbolBits; };
    const auto of_pair = [&](std::uint32_t i) { return earlier[2 * i] + earlier[(2 * i) + 1]; };
    if (item < used) {
      const std::uint32_t weight = of_symbol(item);
      const std::uint32_t place =
          item + count_passing(pairs, [&](std::uint32_t i) { return of_pair(i) < weight; });
      lists_[level % 2][place] = weight;
      places_[level][item] = place;
    } else {
      const std::uint32_t weight = of_pair(item - used);
      const std::uint32_t symbols =
          count_passing(used, [&](std::uint32_t i) { return of_symbol(i) <= weight; });
      lists_[level % 2][item - used + symbols] = weight;
    }
  }

  alignas(16) std::uint32_t lists_[2][2 * kSymbols];
  std::uint32_t sorted_[kSymbols];
  std::uint16_t places_[kLongest][kSymbols];
  /// How many symbols each level gives a bit; later, how many have each length.
  std::uint32_t taken_[kLongest + 1];
  std::uint32_t members_[kLongest + 1][kSymbols / 32];
  std::uint32_t greatest_;
};

}  // namespace zj::encode
