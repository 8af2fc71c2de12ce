// The description of a Huffman tree (RFC 8878, section 4.2.1).
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/zstd_fse.hpp"

namespace zj::decode::zstd {

/// The RFC says 11, and libzstd reads 12.
inline constexpr std::uint32_t kLongestCode = 12;

/// The weights of a complete code. One of weight w has `log + 1 - w` bits.
struct Tree {
  alignas(4) std::uint8_t weights[256];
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
              [](std::uint32_t /*symbol*/) { return 0U; });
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
    weights[count++] = turn.symbol();
    if (position < refill_at) {
      window = window_below(bits, position);
      refill_at = position - 58;
    }
    position -= turn.next_bits();
    if (position < 0) {
      weights[count++] = other.symbol();
      return count;
    }
    const State next =
        work.table[take_bits(window, turn.next_lead(), turn.next_bits()) - (1U << log)];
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
  for (std::uint32_t i = 0; i < count; ++i)
    sum += (1U << least<std::uint32_t>(tree.weights[i], 15)) / 2;
  if (sum == 0 || sum >= 1U << kLongestCode) return 0;
  // The last symbol's weight is what completes the code.
  tree.log = highest_one(sum) + 1;
  const std::uint32_t rest = (1U << tree.log) - sum;
  if (count_ones(rest) != 1) return 0;
  tree.weights[count] = highest_one(rest) + 1;
  tree.symbols = count + 1;
  return 1 + size;
}

}  // namespace zj::decode::zstd
