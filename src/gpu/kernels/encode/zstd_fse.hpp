// Finite State Entropy tables for encoding (RFC 8878, section 4.1), as the inverse of a decoder's.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/zstd_sequences.hpp"
#include "gpu/kernels/encode/bit_writer.hpp"

namespace zj::encode::zstd {

using decode::zstd::Distribution, decode::zstd::kMostSymbols, decode::zstd::Mode;

/// In shared memory. One thread builds it from its counts. States have the table's size added.
class FseTable {
 public:
  static constexpr std::uint32_t kLargestLog = 8;
  /// A description is under 64 bytes. That of a tree goes on with up to 255 weights of 6 bits.
  static constexpr std::uint32_t kDescriptionWords = 64;

  std::uint32_t counts[kMostSymbols];
  std::uint32_t description[kDescriptionWords];
  std::uint32_t description_size;
  Mode mode;

  /// By all threads, before anything is counted.
  ZJ_TEAM void clear(std::uint32_t thread) {
    if (thread < kMostSymbols) counts[thread] = 0;
    if (thread < kDescriptionWords) description[thread] = 0;
  }

  /// Takes the cheapest mode for a field of `total` sequences.
  ZJ_TEAM void build_for_field(std::uint32_t field, std::uint32_t total) {
    decode::zstd::predefine(field, distribution_);
    const std::uint32_t predefined = cost();
    const std::uint32_t used = normalize(total, kLargestLog);
    mode = used == 1 ? Mode::kSingle : Mode::kDescribed;
    if (used == 1) {
      description[0] = distribution_.symbols - 1;
      description_size = distribution_.shares[description[0]] = 1;
      distribution_.log = 0;
    } else {
      describe();
    }
    if (predefined <= cost() + (8 * 256 * description_size)) {
      decode::zstd::predefine(field, distribution_);
      mode = Mode::kPredefined;
      description_size = 0;
    }
    build();
  }

  /// Describes the table, which has two symbols at least.
  ZJ_TEAM void build_for_weights(std::uint32_t total) {
    normalize(total, 6);
    describe();
    build();
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t log() const { return distribution_.log; }

  /// That of the last symbol, which is encoded first. A decoder would need bits to leave it.
  [[nodiscard]] ZJ_TEAM std::uint32_t first_state(std::uint32_t symbol) const {
    return states_[steps_[symbol].first];
  }

  /// Goes to a state of the symbol, and puts the bits that lead back from there.
  ZJ_TEAM void encode(std::uint32_t& state, std::uint32_t symbol, auto& sink) const {
    const Step step = steps_[symbol];
    const std::uint32_t bits = step.most_bits - ((state >> step.most_bits) < step.share ? 1 : 0);
    sink.put(low_bits(state, bits), bits);
    state = states_[step.first + (state >> bits) - step.share];
  }

  ZJ_TEAM void put_state(std::uint32_t state, auto& sink) const {
    sink.put(low_bits(state, log()), log());
  }

 private:
  struct alignas(4) Step {
    std::uint16_t share;
    std::uint8_t first;
    std::uint8_t most_bits;
  };

  [[nodiscard]] ZJ_TEAM std::uint32_t share_of(std::uint32_t symbol) const {
    const std::int32_t share = distribution_.shares[symbol];
    return share < 0 ? 1 : share;
  }

  /// Of the counted symbols, in 256ths of a bit. Logarithms are linear between powers of two.
  [[nodiscard]] ZJ_TEAM std::uint32_t cost() const {
    std::uint32_t sum = 0;
    for (std::uint32_t i = 0; i < distribution_.symbols; ++i) {
      const std::uint32_t share = most(share_of(i), 1U);
      const std::uint32_t whole = highest_one(share);
      sum += counts[i] * ((256 * (log() + 1 - whole)) - (share << 8U >> whole));
    }
    return sum;
  }

  /// Returns how many symbols occur.
  ZJ_TEAM std::uint32_t normalize(std::uint32_t total, std::uint32_t largest_log) {
    std::uint32_t used = 0;
    for (std::uint32_t i = 0; i < kMostSymbols; ++i) {
      used += counts[i] != 0 ? 1 : 0;
      if (counts[i] != 0) distribution_.symbols = i + 1;
    }
    const std::uint32_t wanted = most(highest_one(total), highest_one(used) + 4) - 2;
    distribution_.log = least(most(wanted, 5U), largest_log);
    // Rare symbols get one part each. The others divide the rest, by rounding their running sum.
    std::uint32_t parts = 1U << log();
    std::uint32_t rare_limit = 0;
    for (std::uint32_t limit = 0; (limit = total / parts) > rare_limit; rare_limit = limit) {
      for (std::uint32_t i = 0; i < distribution_.symbols; ++i) {
        if (counts[i] <= rare_limit || counts[i] > limit) continue;
        --parts;
        total -= counts[i];
      }
    }
    std::uint32_t sum = 0;
    std::uint32_t given = 0;
    for (std::uint32_t i = 0; i < distribution_.symbols; ++i) {
      std::uint32_t share = counts[i] != 0 ? 1 : 0;
      if (counts[i] > rare_limit) {
        sum += counts[i];
        share = (((sum * parts) + (total / 2)) / total) - given;
        given += share;
      }
      distribution_.shares[i] = static_cast<std::int16_t>(share);
    }
    return used;
  }

  ZJ_TEAM void describe() {
    BitSink sink(description, 0);
    sink.put(log() - 5, 4);
    std::uint32_t left = 1U << log();
    for (std::uint32_t i = 0; left > 0;) {
      const std::uint32_t share = share_of(i++);
      const std::uint32_t value = share + 1;
      const std::uint32_t width = highest_one(left + 1) + 1;
      const std::uint32_t shorter = (1U << width) - left - 2;
      sink.put(value >> (width - 1) == 0 ? value : value + shorter,
               value < shorter ? width - 1 : width);
      left -= share;
      for (std::uint32_t zeros = share == 0 ? 3 : 0; zeros == 3;) {
        for (zeros = 0; zeros < 3 && share_of(i) == 0; ++i) ++zeros;
        sink.put(zeros, 2);
      }
    }
    sink.finish();
    description_size = ceil_div(sink.position(), 8U);
  }

  ZJ_TEAM void build() {
    decode::zstd::build_table(distribution_, decoding_, counts, [](std::uint32_t) { return 0U; });
    std::uint32_t first = 0;
    for (std::uint32_t i = 0; i < distribution_.symbols; ++i) {
      const std::uint32_t share = share_of(i);
      steps_[i] = {.share = static_cast<std::uint16_t>(share),
                   .first = static_cast<std::uint8_t>(first),
                   .most_bits = static_cast<std::uint8_t>(log() - highest_one(share | 1U))};
      first += share;
    }
    const std::uint32_t size = 1U << log();
    for (std::uint32_t i = 0; i < size; ++i) {
      const Step step = steps_[decoding_[i].symbol()];
      states_[step.first + decoding_[i].next_lead() - step.share] = size + i;
    }
  }

  Distribution distribution_;
  decode::zstd::State decoding_[1U << kLargestLog];
  Step steps_[kMostSymbols];
  std::uint16_t states_[1U << kLargestLog];
};

}  // namespace zj::encode::zstd
