// The prefix codes of a Deflate block, and the header that describes them (RFC 1951, section 3.2).
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"
#include "gpu/kernels/decode/ranks.hpp"

namespace zj::decode::deflate {

inline constexpr std::uint32_t kLongestCode = 15;
inline constexpr std::uint32_t kEndOfBlock = 256;
inline constexpr std::uint32_t kLengthSymbols = 286;
inline constexpr std::uint32_t kDistanceSymbols = 30;

struct Symbol {
  /// For bits that start no code. No alphabet is so large.
  static constexpr std::uint32_t kNone = 0xFFF;

  std::uint32_t value;
  std::uint32_t bits;
};

/// Codes of up to `kDirect` bits take one look-up.
template <std::uint32_t kSymbols, std::uint32_t kDirect>
class Code {
 public:
  /// Returns false if the lengths make too many codes, or too few. Like zlib, it lets a code of
  /// one bit stand alone, and a block have no codes at all.
  ZJ_TEAM bool build(Team& team, const std::uint8_t* lengths, std::uint32_t size) {
    team.each([&](std::uint32_t thread) {
      if (thread - 1 < kLongestCode) ranks_.collect(thread, lengths, size);
    });
    std::uint32_t used = 0;
    for (std::uint32_t bits = 1; bits <= kLongestCode; ++bits)
      used = (2 * used) + ranks_.counts[bits];
    const bool lone = ranks_.counts[1] == 1 && used == 1U << (kLongestCode - 1);
    if (used != 1U << kLongestCode && used != 0 && !lone) return false;
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t entry = thread; entry < 1U << kDirect; entry += kThreads) {
        const Symbol symbol = search(entry, kDirect);
        table_[entry] = (symbol.value << 4U) | symbol.bits;
      }
    });
    return true;
  }

  ZJ_TEAM std::uint32_t take(BitReader& reader) const {
    const std::uint32_t bits = reader.peek();
    const std::uint32_t entry = table_[low_bits(bits, kDirect)];
    const Symbol symbol =
        entry % 16 != 0 ? Symbol{entry / 16, entry % 16} : search(bits, kLongestCode);
    reader.skip(symbol.bits);
    return symbol.value;
  }

 private:
  [[nodiscard]] ZJ_TEAM Symbol search(std::uint32_t bits, std::uint32_t longest) const {
    std::uint32_t rank = 0;  // among the codes and prefixes of this length
    ZJ_NO_UNROLL
    for (std::uint32_t length = 1; length <= longest; ++length, bits >>= 1U) {
      rank = (2 * rank) + (bits & 1U);
      const std::uint32_t count = ranks_.counts[length];
      if (rank < count) return {.value = ranks_.symbols[length][rank], .bits = length};
      rank -= count;
    }
    return {.value = Symbol::kNone, .bits = 0};
  }

  Ranks<std::uint16_t, kLongestCode + 1, kSymbols> ranks_;
  std::uint16_t table_[1U << kDirect];
};

class Codes {
 public:
  /// Of literals, lengths and the end of the block.
  Code<288, 11> lengths;
  /// While a header is read, the code of its code lengths.
  Code<32, 9> distances;

  ZJ_TEAM bool fix(Team& team) {
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < sizeof(bits_); i += kThreads) {
        bits_[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
      }
    });
    return build(team, 288, 32);
  }

  /// Reads the description at `position`, and moves past it.
  ZJ_TEAM bool read(Team& team, Input input, std::int32_t& position) {
    const std::uint64_t header = bits_at(input, position);
    const std::uint32_t first = 257 + low_bits(header, 5);
    const std::uint32_t second = 1 + low_bits(header >> 5U, 5);
    const std::uint32_t given = 4 + low_bits(header >> 10U, 4);
    const std::uint64_t triples = bits_at(input, position + 14);
    position += 14 + (3 * given);
    team.each([&](std::uint32_t thread) {
      static constexpr std::uint8_t kOrder[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                11, 4,  12, 3, 13, 2, 14, 1, 15};
      if (thread >= sizeof(kOrder)) return;
      bits_[kOrder[thread]] = thread < given ? low_bits(triples >> (3 * thread), 3) : 0;
    });
    if (first > kLengthSymbols || second > kDistanceSymbols || !distances.build(team, bits_, 19)) {
      return false;
    }
    serially(team, [&] { end_ = read_lengths(input, position, first + second); });
    position = end_;
    return position >= 0 && bits_[kEndOfBlock] != 0 && build(team, first, second);
  }

 private:
  ZJ_TEAM bool build(Team& team, std::uint32_t first, std::uint32_t second) {
    return lengths.build(team, bits_, first) && distances.build(team, bits_ + first, second);
  }

  /// Returns the position behind them, or -1.
  ZJ_TEAM std::int32_t read_lengths(Input input, std::int32_t position, std::uint32_t size) {
    BitReader reader(input, position);
    for (std::uint32_t count = 0; count < size;) {
      const std::uint32_t symbol = distances.take(reader);
      if (symbol < 16) {
        bits_[count++] = symbol;
        continue;
      }
      const bool again = symbol == 16;
      const std::uint32_t extra = again ? 2 : symbol == 17 ? 3 : 7;
      const std::uint32_t end = count + (extra == 7 ? 11 : 3) + reader.take(extra);
      if (symbol == Symbol::kNone || end > size || (again && count == 0)) return -1;
      const std::uint8_t length = again ? bits_[count - 1] : 0;
      while (count < end) bits_[count++] = length;
    }
    return reader.position();
  }

  std::uint8_t bits_[288 + 32];
  std::int32_t end_;
};

}  // namespace zj::decode::deflate
