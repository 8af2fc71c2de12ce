// The prefix codes of a Deflate block, and the symbols that they stand for (RFC 1951, section 3.2).
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_header.hpp"

namespace zj::decode::deflate {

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
  /// From words of `CodeLengths` that make no more codes than there is room for.
  ZJ_TEAM void build(Team& team, const std::uint32_t* lengths) {
    team.each([&](std::uint32_t thread) {
      if (thread < kLongestCode * kGroups) find_members(thread, lengths);
    });
    team.each([&](std::uint32_t thread) {
      if (thread >= kLongestCode) return;
      std::uint32_t count = 0;
      for (std::uint32_t i = 0; i < kGroups; ++i) count += count_ones(members_[thread][i]);
      counts_[thread] = count;
    });
    team.each([&](std::uint32_t thread) {
      if (thread < kLongestCode * kGroups) rank_members(thread);
    });
    team.each([&](std::uint32_t thread) {
      ZJ_UNROLL
      for (std::uint32_t first = 0; first < 1U << kDirect; first += kThreads) {
        const Symbol symbol = search<1, kDirect>(first + thread);
        table_[first + thread] = (symbol.value << 4U) | symbol.bits;
      }
    });
  }

  /// The symbol whose code starts these bits.
  [[nodiscard]] ZJ_TEAM Symbol find(std::uint32_t bits) const {
    const std::uint32_t entry = table_[low_bits(bits, kDirect)];
    return entry % 16 != 0 ? Symbol{entry / 16, entry % 16}
                           : search<kDirect + 1, kLongestCode>(bits);
  }

 private:
  static constexpr std::uint32_t kGroups = kSymbols / 32;
  static_assert(kLongestCode * kGroups <= kThreads && (1U << kDirect) % kThreads == 0);

  /// A job is a length and a group of symbols.
  ZJ_TEAM void find_members(std::uint32_t job, const std::uint32_t* lengths) {
    std::uint32_t members = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < 4; ++i) {
      std::uint32_t same =
          ~(lengths[(4 * (job % kGroups)) + i] ^ (0x11111111U * (1 + (job / kGroups))));
      same &= same >> 1U;
      same &= (same >> 2U) & 0x11111111U;
      same = (same | (same >> 3U)) & 0x03030303U;
      members |= (same * 0x01041040U) >> 24U << (8 * i);
    }
    members_[job / kGroups][job % kGroups] = members;
  }

  ZJ_TEAM void rank_members(std::uint32_t job) {
    const std::uint32_t shorter = job / kGroups;
    std::uint32_t rank = 0;
    std::uint32_t code = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kLongestCode; ++i) {
      rank += i < shorter ? counts_[i] : 0;
      code = i < shorter ? 2 * (code + counts_[i]) : code;
    }
    if (job % kGroups == 0) {
      limits_[shorter] = (code + counts_[shorter]) << (kLongestCode - 1 - shorter);
      shifts_[shorter] = rank - code;
    }
    for (std::uint32_t i = 0; i < job % kGroups; ++i) rank += count_ones(members_[shorter][i]);
    for (std::uint32_t left = members_[shorter][job % kGroups]; left != 0; left &= left - 1) {
      symbols_[rank++] = (32 * (job % kGroups)) + lowest_one(left);
    }
  }

  template <std::uint32_t kShortest, std::uint32_t kLongest>
  [[nodiscard]] ZJ_TEAM Symbol search(std::uint32_t bits) const {
    const std::uint32_t code = reverse_bits(bits) >> (32 - kLongestCode);
    std::uint32_t length = kShortest;
    ZJ_UNROLL
    for (std::uint32_t i = kShortest; i <= kLongest; ++i) length += code >= limits_[i - 1] ? 1 : 0;
    if (length > kLongest) return {.value = Symbol::kNone, .bits = 0};
    return {.value = symbols_[shifts_[length - 1] + (code >> (kLongestCode - length))],
            .bits = length};
  }

  // These four are by length, from 1.
  std::uint32_t members_[kLongestCode][kGroups];
  std::uint32_t counts_[kLongestCode];
  /// Where the codes end, padded to the longest.
  std::uint32_t limits_[kLongestCode];
  /// From a code to its rank.
  std::uint32_t shifts_[kLongestCode];
  /// By rank.
  std::uint16_t symbols_[kSymbols];
  std::uint16_t table_[1U << kDirect];
};

struct Codes {
  /// Of literals, lengths and the end of the block.
  Code<288, 11> lengths;
  Code<32, 9> distances;

  ZJ_TEAM void build(Team& team, const CodeLengths& given) {
    lengths.build(team, given.words);
    distances.build(team, given.words + CodeLengths::kFirstWords);
  }
};

/// The fixed codes without tables.
struct FixedCodes {
  struct Lengths {
    ZJ_TEAM static Symbol find(std::uint32_t bits) {
      const std::uint32_t code = reverse_bits(bits) >> 23U;
      if (code < 96) return {.value = 256 + (code / 4), .bits = 7};
      if (code < 400) return {.value = code < 384 ? (code / 2) - 48 : (code / 2) + 88, .bits = 8};
      return {.value = code - 256, .bits = 9};
    }
  };
  struct Distances {
    ZJ_TEAM static Symbol find(std::uint32_t bits) {
      return {.value = reverse_bits(bits) >> 27U, .bits = 5};
    }
  };

  Lengths lengths;
  Distances distances;
};

/// Why a walk ended.
enum class Stop : std::uint8_t { limit, block, fault };

/// A code and its extra bits take no more.
inline constexpr std::int32_t kWidestSymbol = 28;

/// Decodes the symbols that start before `limit`. Calls `take(1, byte)` for a literal, and
/// `take(length, distance)` for a match.
ZJ_TEAM Stop walk_symbols(const auto& codes, auto& reader, std::int32_t limit, auto take) {
  // The codes of lengths and distances come in groups, each with one more extra bit.
  const auto value_of = [&](std::uint32_t code, std::uint32_t group, std::uint32_t bits,
                            std::uint32_t used) {
    const std::uint32_t extra = most(code / group, 1U) - 1;
    reader.skip(used + extra);
    return ((code - (group * extra)) << extra) + low_bits(bits >> used, extra);
  };
  while (reader.position() < limit) {
    std::uint32_t bits = reader.peek();
    const Symbol first = codes.lengths.find(bits);
    std::uint32_t length = 1;
    std::uint32_t value = first.value;
    if (value <= kEndOfBlock) {
      reader.skip(first.bits);
      if (value == kEndOfBlock) return Stop::block;
    } else {
      if (value >= kLengthSymbols) return Stop::fault;
      const bool longest = value == kLengthSymbols - 1;
      length = (longest ? 258 : 3) + value_of(longest ? 0 : value - 257, 4, bits, first.bits);
      bits = reader.peek();
      const Symbol second = codes.distances.find(bits);
      if (second.value >= kDistanceSymbols) return Stop::fault;
      value = 1 + value_of(second.value, 2, bits, second.bits);
    }
    take(length, value);
  }
  return Stop::limit;
}

}  // namespace zj::decode::deflate
