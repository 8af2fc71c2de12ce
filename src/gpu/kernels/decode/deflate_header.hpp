// The header that describes the prefix codes of a Deflate block (RFC 1951, section 3.2.7).
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"

namespace zj::decode::deflate {

enum class BlockType : std::uint8_t { stored, fixed, dynamic, reserved };

inline constexpr std::uint32_t kLongestCode = 15;
inline constexpr std::uint32_t kEndOfBlock = 256;
inline constexpr std::uint32_t kLengthSymbols = 286;
inline constexpr std::uint32_t kDistanceSymbols = 30;

/// Four bits for each symbol: those of literals and lengths, and then those of distances.
struct CodeLengths {
  static constexpr std::uint32_t kPerWord = 8;
  static constexpr std::uint32_t kFirstWords = 36;
  static constexpr std::uint32_t kWords = 40;

  std::uint32_t words[kWords];

  ZJ_TEAM void fix() {
    for (std::uint32_t i = 0; i < kWords; ++i) {
      words[i] = 0x11111111U * (i < 18 ? 8 : i < 32 ? 9 : i < 35 ? 7 : i < kFirstWords ? 8 : 5);
    }
  }
};

/// The code in which a header gives its lengths. It fits a thread's registers.
class LengthCode {
 public:
  static constexpr std::uint32_t kSymbols = 19;
  static constexpr std::uint32_t kLongest = 7;

  /// From three bits for each symbol, in the header's order. Returns whether the code is complete.
  ZJ_TEAM bool build(std::uint64_t triples) {
    constexpr std::uint8_t kPlaces[kSymbols] = {3, 17, 15, 13, 11, 9,  7, 5, 4, 6,
                                                8, 10, 12, 14, 16, 18, 0, 1, 2};
    std::uint64_t counts = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kSymbols; ++i) counts += one_at(low_bits(triples >> (3 * i), 3));
    std::uint32_t used = 0;
    ZJ_UNROLL
    for (std::uint32_t bits = 1; bits <= kLongest; ++bits) {
      used += byte_of(counts, bits) << (kLongest - bits);
      limits_ += used * one_at(bits);
    }
    if (used != 1U << kLongest) return false;
    firsts_ = (counts >> 8U) * kOnes << 16U;
    std::uint64_t next = firsts_;
    ZJ_UNROLL
    for (std::uint32_t symbol = 0; symbol < kSymbols; ++symbol) {
      const std::uint32_t bits = low_bits(triples >> (3 * kPlaces[symbol]), 3);
      const std::uint32_t rank = byte_of(next, bits);
      const std::uint64_t placed = std::uint64_t{bits != 0 ? symbol : 0} << (5 * (rank / 2));
      even_ |= rank % 2 == 0 ? placed : 0;
      odd_ |= rank % 2 != 0 ? placed : 0;
      next += one_at(bits);
    }
    return true;
  }

  ZJ_TEAM std::uint32_t take(BitReader& reader) const {
    const std::uint32_t code = reverse_bits(reader.peek()) >> (32 - kLongest);
    // A byte keeps its top bit if the code has reached that limit.
    const std::uint64_t reached = (((code | 0x80U) * kOnes) - limits_) & (0x80 * kOnes);
    const std::uint32_t bits = count_ones(reached | (reached >> 33U));
    const std::uint32_t rank =
        byte_of(firsts_, bits) + ((code - byte_of(limits_, bits - 1)) >> (kLongest - bits));
    reader.skip(bits);
    return low_bits((rank % 2 == 0 ? even_ : odd_) >> (5 * (rank / 2)), 5);
  }

 private:
  static constexpr std::uint64_t kOnes = 0x0101010101010101;

  ZJ_TEAM static std::uint64_t one_at(std::uint32_t byte) { return std::uint64_t{1} << (8 * byte); }
  ZJ_TEAM static std::uint32_t byte_of(std::uint64_t bytes, std::uint32_t index) {
    return low_bits(bytes >> (8 * index), 8);
  }

  /// A byte for each length: where its codes end, padded to `kLongest` bits, and the rank of its
  /// first.
  std::uint64_t limits_ = 0;
  std::uint64_t firsts_ = 0;
  /// Five bits for each rank: its symbol.
  std::uint64_t even_ = 0;
  std::uint64_t odd_ = 0;
};

/// One thread's reading of a header, from behind the block's type.
class HeaderReader {
 public:
  ZJ_TEAM HeaderReader(Input input, std::int32_t position)
      : counts_(bits_at(input, position)),
        triples_(bits_at(input, position + 14)),
        reader_(input, position + 14 + static_cast<std::int32_t>(3 * given())) {}

  /// Calls `put(index, word)` for the words of `CodeLengths`. Returns whether the header is valid,
  /// as soon as that is known.
  ZJ_TEAM bool read(auto put) {
    const std::uint32_t first = 257 + low_bits(counts_, 5);
    const std::uint32_t second = 1 + low_bits(counts_ >> 5U, 5);
    return first <= kLengthSymbols && second <= kDistanceSymbols &&
           code_.build(triples_ & ((std::uint64_t{1} << (3 * given())) - 1)) &&
           read_code(first, 0, CodeLengths::kFirstWords, put) &&
           read_code(second, CodeLengths::kFirstWords, CodeLengths::kWords, put) && repeats_ == 0;
  }

  [[nodiscard]] ZJ_TEAM std::int32_t position() const { return reader_.position(); }

 private:
  static constexpr std::uint32_t kNoLength = kLongestCode + 1;

  [[nodiscard]] ZJ_TEAM std::uint32_t given() const { return 4 + low_bits(counts_ >> 10U, 4); }

  /// Like zlib, it lets a code of one bit stand alone, and a block have no distances at all.
  ZJ_TEAM bool read_code(std::uint32_t symbols, std::uint32_t index, std::uint32_t end, auto put) {
    constexpr std::uint32_t kAll = 1U << kLongestCode;
    std::uint32_t used = 0;
    std::uint32_t seen = 0;
    ZJ_NO_UNROLL
    for (; index < end; ++index) {
      const std::uint32_t count = least(symbols, CodeLengths::kPerWord);
      std::uint32_t word = 0;
      ZJ_NO_UNROLL
      for (std::uint32_t filled = 0; filled < count;) {
        if (repeats_ == 0) read_run();
        const std::uint32_t taken = least(repeats_, count - filled);
        word |= (length_ * (0x11111111U >> (32 - (4 * taken)))) << (4 * filled);
        used += length_ != 0 ? taken * (kAll >> length_) : 0;
        seen |= length_;
        repeats_ -= taken;
        filled += taken;
      }
      const bool endless = index == kEndOfBlock / CodeLengths::kPerWord && word % 16 == 0;
      if (used > kAll || seen >= kNoLength || endless) return false;
      put(index, word);
      symbols -= count;
    }
    return used == kAll || used == 0 || (used == kAll / 2 && seen == 1);
  }

  ZJ_TEAM void read_run() {
    const std::uint32_t symbol = code_.take(reader_);
    repeats_ = 1;
    if (symbol != 16) length_ = symbol < 16 ? symbol : 0;
    if (symbol < 16) return;
    repeats_ = (symbol == 18 ? 11 : 3) + reader_.take(symbol == 18 ? 7 : symbol - 14);
  }

  std::uint32_t counts_;
  std::uint64_t triples_;
  BitReader reader_;
  LengthCode code_;
  std::uint32_t length_ = kNoLength;
  /// How many more symbols have `length_`. They may run on from one code into the next.
  std::uint32_t repeats_ = 0;
};

}  // namespace zj::decode::deflate
