// Finite State Entropy tables (RFC 8878, section 4.1).
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"

namespace zj::decode::zstd {

inline constexpr std::uint32_t kMostSymbols = 53;

/// Probabilities in 2^log parts, where -1 is "less than one". They sum to the whole.
struct Distribution {
  std::int16_t shares[kMostSymbols];
  std::uint8_t symbols;
  std::uint8_t log;
};

/// Returns how many bytes the description takes, or 0 if it is malformed or past a limit.
ZJ_TEAM std::uint32_t read_distribution(Input input, std::uint32_t most_symbols,
                                        std::uint32_t largest_log, Distribution& distribution) {
  BitReader reader(input, 0);
  const std::uint32_t log = 5 + reader.take(4);
  if (log > largest_log) return 0;

  std::uint32_t symbols = 0;
  for (std::uint32_t left = 1U << log; left > 0;) {
    if (symbols == most_symbols) return 0;
    // Values run from 0 to left + 1, and the lowest few take one bit less than the rest.
    const std::uint32_t width = highest_one(left + 1) + 1;
    const std::uint32_t shorter = (1U << width) - left - 2;
    const std::uint32_t bits = low_bits(reader.peek(), width);
    const std::uint32_t low = low_bits(bits, width - 1);
    const std::uint32_t value = low < shorter || low == bits ? low : bits - shorter;
    reader.skip(low < shorter ? width - 1 : width);
    distribution.shares[symbols++] = static_cast<std::int16_t>(value - 1);
    left -= value == 0 ? 1 : value - 1;
    for (std::uint32_t zeros = value == 1 ? 3 : 0; zeros == 3;) {
      zeros = reader.take(2);
      if (symbols + zeros > most_symbols) return 0;
      for (std::uint32_t i = 0; i < zeros; ++i) distribution.shares[symbols++] = 0;
    }
  }
  distribution.symbols = symbols;
  distribution.log = log;
  const std::uint32_t size = (reader.position() + 7) / 8;
  return size <= input.size ? size : 0;
}

/// A state of a table. Its symbol is followed by extra bits in the stream. The next state is some
/// leading bits followed by bits of the stream, which gives it with the size of the table added.
struct State {
  std::uint32_t packed;

  ZJ_TEAM static std::uint32_t meaning(std::uint32_t symbol, std::uint32_t extra_bits) {
    return (symbol << 16U) | (extra_bits << 8U);
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t next_bits() const { return packed & 0xFFU; }
  [[nodiscard]] ZJ_TEAM std::uint32_t extra_bits() const { return (packed >> 8U) & 0xFFU; }
  [[nodiscard]] ZJ_TEAM std::uint32_t symbol() const { return (packed >> 16U) & 0x3FU; }
  [[nodiscard]] ZJ_TEAM std::uint32_t next_lead() const { return packed >> 22U; }

  /// From the top bits of `window`. A shift heeds only the low bits of its count, so they need no
  /// masking.
  [[nodiscard]] ZJ_TEAM std::uint32_t next(std::uint32_t window) const {
    return shift_up(next_lead(), window, packed);
  }
};

/// Appends the top `count` bits of `window` to `lead`, and drops them from the window.
ZJ_TEAM std::uint32_t take_bits(std::uint64_t& window, std::uint32_t lead, std::uint32_t count) {
  const std::uint32_t value = shift_up(lead, window >> 32U, count);
  window <<= count;
  return value;
}

/// The bits below `position` of a stream that is read from its end, the next in the top bit.
ZJ_TEAM std::uint64_t window_below(Input input, std::int32_t position) {
  return bits_at(input, position - 64);
}

/// Where such a stream starts, below the one that marks its end. Negative without that mark.
ZJ_TEAM std::int32_t top_of(Input input) {
  if (input.size == 0 || input.data[input.size - 1] == 0) return -1;
  return static_cast<std::int32_t>((8 * (input.size - 1)) +
                                   highest_one(input.data[input.size - 1]));
}

/// `extra_bits(symbol)` gives their number. `work` has a word for each symbol.
ZJ_TEAM void build_table(const Distribution& distribution, State* table, std::uint32_t* work,
                         auto extra_bits) {
  constexpr std::uint32_t kOneLead = 1U << 22U;
  const std::uint32_t log = distribution.log;
  const std::uint32_t size = 1U << log;
  const std::uint32_t symbols = distribution.symbols;
  std::uint32_t common = size;
  for (std::uint32_t symbol = 0; symbol < symbols; ++symbol) {
    const std::int32_t share = distribution.shares[symbol];
    if (share < 0) table[--common].packed = symbol;
    work[symbol] =
        State::meaning(symbol, extra_bits(symbol)) + (kOneLead * (share < 0 ? 1 : share));
  }
  const std::uint32_t step = (size / 2) + (size / 8) + 3;
  std::uint32_t at = 0;
  for (std::uint32_t symbol = 0; symbol < symbols; ++symbol) {
    for (std::int32_t left = distribution.shares[symbol]; left > 0; at = (at + step) & (size - 1)) {
      if (at >= common) continue;
      table[at].packed = symbol;
      --left;
    }
  }
  for (std::uint32_t state = 0; state < size; ++state) {
    std::uint32_t& next = work[table[state].packed];
    const State found{next};
    next += kOneLead;
    table[state].packed = found.packed | (log - highest_one(found.next_lead()));
  }
}

}  // namespace zj::decode::zstd
