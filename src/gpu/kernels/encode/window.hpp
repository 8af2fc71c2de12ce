// The bytes that a team may read, and wide loads and comparisons of them at any alignment.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"

namespace zj::encode {

using decode::add_to, decode::count_ones, decode::high_product, decode::highest_one,
    decode::in_global_memory, decode::kThreads, decode::kWarp, decode::least, decode::load,
    decode::low_bits, decode::lowest_one, decode::misalignment, decode::most, decode::NoMemory,
    decode::Own, decode::Quad, decode::raise_to, decode::serially, decode::set_bits, decode::store,
    decode::Team;

template <std::uint32_t kCount>
struct Words {
  std::uint64_t words[kCount];

  [[nodiscard]] ZJ_TEAM std::uint32_t byte(std::uint32_t index) const {
    return (words[index / 8] >> (8 * (index % 8))) & 0xFFU;
  }
};

ZJ_TEAM Quad as_quad(const Words<2>& bytes) {
  const auto half = [&](std::uint32_t i) {
    return static_cast<std::uint32_t>(bytes.words[i / 2] >> (32 * (i % 2)));
  };
  return {half(0), half(1), half(2), half(3)};
}

/// `size` bytes, and the `history` before them. Positions in the history are negative, and what
/// lies outside both reads as zeros.
struct Window {
  const std::uint8_t* data;
  std::uint32_t size;
  std::uint32_t history = 0;

  template <std::uint32_t kCount>
  [[nodiscard]] ZJ_TEAM Words<kCount> words_at(std::uint32_t position) const {
    const std::uint32_t skew = (misalignment(data, 8) + position) % 8;
    const auto first = static_cast<std::int32_t>(position - skew);
    if constexpr (kCount == 2) {
      struct alignas(16) Aligned : Words<2> {};
      if ((misalignment(data, 16) + position) % 16 == 0 && holds(first, 16))
        return load<Aligned>(data + first);
    }
    std::uint64_t aligned[kCount + 1] = {};
    if (holds(first, 8 * (kCount + 1))) {
      ZJ_UNROLL
      for (std::uint32_t i = 0; i <= kCount; ++i) {
        aligned[i] = i < kCount || skew != 0 ? load<std::uint64_t>(data + first + (8 * i)) : 0;
      }
    } else {
      // Shifting keeps the words in registers, with one copy of this rare code.
      ZJ_NO_UNROLL
      for (std::int32_t i = 0; i <= std::int32_t{kCount}; ++i) {
        for (std::uint32_t k = 0; k < kCount; ++k) aligned[k] = aligned[k + 1];
        aligned[kCount] = edge(first + (8 * i));
      }
    }
    Words<kCount> found;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kCount; ++i) {
      found.words[i] = (aligned[i] >> (8 * skew)) | (aligned[i + 1] << 1U << (63 - (8 * skew)));
    }
    return found;
  }

  [[nodiscard]] ZJ_TEAM std::uint64_t word_at(std::uint32_t position) const {
    return words_at<1>(position).words[0];
  }

 private:
  [[nodiscard]] ZJ_TEAM bool holds(std::int32_t at, std::int32_t length) const {
    return at >= -static_cast<std::int32_t>(history) &&
           at + length <= static_cast<std::int32_t>(size);
  }

  [[nodiscard]] ZJ_TEAM std::uint64_t edge(std::int32_t at) const {
    if (holds(at, 8)) return load<std::uint64_t>(data + at);
    std::uint64_t word = 0;
    const std::int32_t end = least(at + 8, static_cast<std::int32_t>(size));
    ZJ_NO_UNROLL
    for (std::int32_t i = most(at, -static_cast<std::int32_t>(history)); i < end; ++i) {
      word |= std::uint64_t{data[i]} << (8 * (i - at));
    }
    return word;
  }
};

ZJ_TEAM std::uint32_t lowest_of(std::uint64_t bits) {
  const auto low = static_cast<std::uint32_t>(bits);
  return low != 0 ? lowest_one(low) : 32 + lowest_one(bits >> 32U);
}
ZJ_TEAM std::uint32_t highest_of(std::uint64_t bits) {
  const auto high = static_cast<std::uint32_t>(bits >> 32U);
  return high != 0 ? 32 + highest_one(high) : highest_one(bits);
}

/// How many bytes from `at` on repeat those at a distance, up to `limit`.
ZJ_TEAM std::uint32_t same_after(Window window, std::uint32_t at, std::uint32_t distance,
                                 std::uint32_t limit) {
  constexpr std::uint32_t kWords = 4;
  for (std::uint32_t same = 0; same < limit; same += 8 * kWords) {
    const auto own = window.words_at<kWords>(at + same);
    const auto earlier = window.words_at<kWords>(at + same - distance);
    std::uint64_t differing = 0;
    std::uint32_t word = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kWords; ++i) {
      word = differing == 0 ? i : word;
      differing = differing == 0 ? own.words[i] ^ earlier.words[i] : differing;
    }
    if (differing != 0) return least(limit, same + (8 * word) + (lowest_of(differing) / 8));
  }
  return limit;
}

/// Likewise for those before `at`.
ZJ_TEAM std::uint32_t same_before(Window window, std::uint32_t at, std::uint32_t distance,
                                  std::uint32_t limit) {
  limit = least(limit, window.history + at - distance);
  for (std::uint32_t same = 0; same < limit; same += 8) {
    const std::uint32_t from = at - same - 8;
    const std::uint64_t differing = window.word_at(from) ^ window.word_at(from - distance);
    if (differing != 0) return least(limit, same + 7 - (highest_of(differing) / 8));
  }
  return limit;
}

/// The items from `begin` to `end`.
struct Share {
  std::uint32_t begin;
  std::uint32_t end;

  /// A thread's, of consecutive shares that are multiples of `unit`. The last ones may be empty.
  ZJ_TEAM static Share of(std::uint32_t thread, std::uint32_t count, std::uint32_t unit) {
    const std::uint32_t each = ceil_div(count, unit * kThreads) * unit;
    return {.begin = least(thread * each, count), .end = least((thread + 1) * each, count)};
  }
};

/// How many indices below `count` pass the test. Those that do come first.
ZJ_TEAM std::uint32_t count_passing(std::uint32_t count, auto test) {
  std::uint32_t passing = 0;
  for (std::uint32_t step = 1U << highest_one(count | 1U); step > 0; step /= 2) {
    if (passing + step <= count && test(passing + step - 1)) passing += step;
  }
  return passing;
}

}  // namespace zj::encode
