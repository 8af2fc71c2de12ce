// The sequences of a block (RFC 8878, section 3.1.1.3.2).
//
// Only a chain of states says where each lies in the bit stream. One thread follows that chain and
// does nothing else; any thread can then work out a sequence's numbers.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/zstd_fse.hpp"

namespace zj::decode::zstd {

/// A sequence's three numbers, in the order in which a block describes their tables.
enum Field : std::uint8_t { kLiterals, kOffset, kMatch, kFields };

enum Mode : std::uint8_t { kPredefined, kSingle, kDescribed, kRepeated };

inline constexpr std::uint32_t kShortestMatch = 3;

ZJ_TEAM std::uint32_t most_symbols(std::uint32_t field) {
  return field == kLiterals ? 36 : field == kOffset ? 32 : kMostSymbols;
}

ZJ_TEAM void predefine(std::uint32_t field, Distribution& distribution) {
  static constexpr std::int16_t kShares[kFields][kMostSymbols] = {
      {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
       2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1},
      {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1},
      {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
       1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}};
  distribution.symbols = most_symbols(field);
  distribution.log = field == kOffset ? 5 : 6;
  for (std::uint32_t i = 0; i < kMostSymbols; ++i) distribution.shares[i] = kShares[field][i];
}

/// Reads a table's description from the start of `input`, and drops it from there.
ZJ_TEAM bool read_table(Input& input, std::uint32_t field, std::uint32_t mode,
                        Distribution& distribution) {
  std::uint32_t size = 0;
  if (mode == kPredefined) predefine(field, distribution);
  if (mode == kSingle) {
    if (input.size == 0 || input.data[0] >= most_symbols(field)) return false;
    const std::uint32_t symbol = input.data[size++];
    for (std::uint32_t i = 0; i <= symbol; ++i) distribution.shares[i] = i == symbol ? 1 : 0;
    distribution.symbols = symbol + 1;
    distribution.log = 0;
  }
  if (mode == kDescribed) {
    size = read_distribution(input, most_symbols(field), field == kOffset ? 8 : 9, distribution);
    if (size == 0) return false;
  }
  input = input.from(size);
  return true;
}

/// A code stands for some leading bits, followed by extra bits of the stream. That holds for match
/// lengths too, if they count from the shortest.
struct Meaning {
  std::uint32_t lead;
  std::uint32_t extra_bits;
};

ZJ_TEAM Meaning meaning_of(std::uint32_t field, std::uint32_t code) {
  // Lead and bits of the codes between those without extra bits and the powers of two.
  static constexpr std::uint8_t kLiteralCodes[][2] = {{8, 1}, {9, 1}, {10, 1}, {11, 1}, {6, 2},
                                                      {7, 2}, {4, 3}, {5, 3},  {3, 4}};
  static constexpr std::uint8_t kMatchCodes[][2] = {
      {16, 1}, {17, 1}, {18, 1}, {19, 1}, {10, 2}, {11, 2}, {6, 3}, {7, 3}, {4, 4}, {5, 4}, {3, 5}};
  if (field == kOffset) return {1, code};
  const bool literals = field == kLiterals;
  if (code < (literals ? 16U : 32U)) return {code, 0};
  if (code >= (literals ? 25U : 43U)) return {1, code - (literals ? 19 : 36)};
  const std::uint8_t* found = literals ? kLiteralCodes[code - 16] : kMatchCodes[code - 32];
  return {found[0], found[1]};
}

inline constexpr std::uint32_t kStagedWords = 256;

struct Tables {
  State states[512 + 256 + 512];
  union {
    std::uint32_t work[kFields][kMostSymbols];
    /// The next stretch of the bit stream.
    alignas(16) std::uint32_t words[kStagedWords];
  };

  ZJ_TEAM static std::uint32_t start_of(std::uint32_t field) {
    return field == kLiterals ? 0 : field == kOffset ? 512 : 768;
  }
};

/// The three most recent distances. A thread does not know those before its own sequences, so it
/// starts from stand-ins, which stay recognisable when sequences subtract from them. 0 is no valid
/// distance.
struct Repeats {
  static constexpr std::uint32_t kStandIn = kLargestStream + 1;
  static constexpr unsigned kSpanBits = 20;
  static constexpr std::uint32_t kTop = (1U << kSpanBits) - 1;

  std::uint32_t first = kStandIn + kTop;
  std::uint32_t second = kStandIn + (1U << kSpanBits) + kTop;
  std::uint32_t third = kStandIn + (2U << kSpanBits) + kTop;

  ZJ_TEAM static Repeats of_new_frame() { return {.first = 1, .second = 4, .third = 8}; }

  /// Replaces a stand-in with one of these.
  [[nodiscard]] ZJ_TEAM std::uint32_t resolve(std::uint32_t distance) const {
    if (distance < kStandIn) return distance;
    const std::uint32_t index = (distance - kStandIn) >> kSpanBits;
    const std::uint32_t known = index == 0 ? first : index == 1 ? second : third;
    return known - least(known, kTop - (distance & kTop));
  }

  /// From any of the stand-ins.
  [[nodiscard]] ZJ_TEAM std::uint32_t most_subtracted() const {
    const auto from = [](std::uint32_t distance) {
      return distance < kStandIn ? 0 : kTop - (distance & kTop);
    };
    return most(from(first), most(from(second), from(third)));
  }

  ZJ_TEAM Repeats operator+(const Repeats& later) const {
    return {resolve(later.first), resolve(later.second), resolve(later.third)};
  }

  /// Makes the distance of a sequence the first.
  ZJ_TEAM void advance(std::uint32_t offset, bool has_literals) {
    const std::uint32_t choice = offset > 3 ? 4 : offset - (has_literals ? 1 : 0);
    std::uint32_t distance = least(offset - 3, kLargestStream);
    distance = choice == 3 ? first - least(first, 1U) : distance;
    distance = choice == 2 ? third : distance;
    distance = choice == 1 ? second : distance;
    distance = choice == 0 ? first : distance;
    third = choice >= 2 ? second : third;
    second = choice >= 1 ? first : second;
    first = distance;
  }
};

struct Sequence {
  std::uint32_t literals;
  std::uint32_t offset;
  std::uint32_t match;
};

/// A sequence as the chain of states leaves it: its three codes, and the top of its extra bits.
struct Record {
  std::uint64_t packed;

  ZJ_TEAM static Record of(const State (&states)[kFields], std::int32_t position) {
    const std::uint32_t codes = states[kLiterals].symbol() | (states[kOffset].symbol() << 8U) |
                                (states[kMatch].symbol() << 16U);
    return {(std::uint64_t{static_cast<std::uint32_t>(position)} << 32U) | codes};
  }

  [[nodiscard]] ZJ_TEAM Sequence decode(Input bits) const {
    std::uint64_t window = window_below(bits, static_cast<std::int32_t>(packed >> 32U));
    const auto take = [&](Field field) {
      const Meaning meaning = meaning_of(field, low_bits(packed >> (8 * field), 8));
      return take_bits(window, meaning.lead, meaning.extra_bits);
    };
    const std::uint32_t offset = take(kOffset);
    const std::uint32_t match = take(kMatch);
    return {.literals = take(kLiterals), .offset = offset, .match = kShortestMatch + match};
  }
};

/// Follows a block's chain of states, which can be left and taken up again.
struct StateChain {
  Input bits;
  std::int32_t position;
  /// As `State::next` gives them.
  std::uint16_t states[kFields];
  std::uint8_t logs[kFields];
  /// What the last step took for states.
  std::uint8_t state_bits;
  /// Sequences still to come.
  std::uint32_t left;

  /// Needs `bits` and `logs`.
  ZJ_TEAM void start() {
    position = top_of(bits);
    std::uint64_t window = window_below(bits, position);
    for (std::uint32_t field = 0; field < kFields; ++field) {
      states[field] = take_bits(window, 1, logs[field]);
      position -= logs[field];
    }
  }

  /// One lane's share of a warp's fetching the words that `follow` reads.
  ZJ_TEAM void stage(Tables& tables, std::uint32_t lane) const {
    constexpr std::uint32_t kQuads = kStagedWords / 4 / kWarp;
    Quad quads[kQuads];
    for (std::uint32_t i = 0; i < kQuads; ++i) {
      quads[i] =
          quad_at(bits, (bottom() / 8) + static_cast<std::int32_t>(16 * (lane + (i * kWarp))));
    }
    auto* to = reinterpret_cast<std::uint8_t*>(tables.words);
    for (std::uint32_t i = 0; i < kQuads; ++i) store(to + (16 * (lane + (i * kWarp))), quads[i]);
  }

  /// Records up to `limit` sequences, as far as the staged words reach. Returns how many.
  ZJ_TEAM std::uint32_t follow(const Tables& tables, std::uint64_t* to, std::uint32_t limit) {
    constexpr std::int32_t kLongestSequence = 31 + 16 + 16 + 9 + 8 + 9;
    constexpr std::uint32_t kTogether = 4;
    std::uint32_t origins[kFields];
    std::uint32_t now[kFields];
    for (std::uint32_t field = 0; field < kFields; ++field) {
      origins[field] = Tables::start_of(field) - (1U << logs[field]);
      now[field] = states[field];
    }
    const std::int32_t base = bottom() + 96;
    std::int32_t at = position - base;
    std::uint32_t taken = 0;
    const auto step = [&](std::uint64_t& record) {
      State found[kFields];
      for (std::uint32_t field = 0; field < kFields; ++field)
        found[field] = tables.states[origins[field] + now[field]];
      // All the bits that the step can take are loaded beside its states, and not after them.
      const std::uint32_t* words = tables.words + (static_cast<std::uint32_t>(at) / 32);
      const std::uint32_t high = shift_down(words[3], words[2], at);
      const std::uint32_t middle = shift_down(words[2], words[1], at);
      const std::uint32_t low = shift_down(words[1], words[0], at);
      record = Record::of(found, base + at).packed;
      const State sums{found[0].packed + found[1].packed + found[2].packed};
      const std::uint32_t extra = sums.extra_bits();
      const std::uint32_t window =
          extra < 32 ? shift_up(high, middle, extra) : shift_up(middle, low, extra);
      now[kLiterals] = found[kLiterals].next(window);
      now[kMatch] = found[kMatch].next(shift_up(window, 0, found[kLiterals].packed));
      now[kOffset] =
          found[kOffset].next(shift_up(window, 0, found[kLiterals].packed + found[kMatch].packed));
      taken = sums.next_bits();
      at -= extra + taken;
    };
    std::uint32_t count = 0;
    ZJ_NO_UNROLL
    for (; count + kTogether <= limit &&
           at >= static_cast<std::int32_t>(kTogether) * kLongestSequence;
         count += kTogether) {
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < kTogether; ++i) step((to + count)[i]);
    }
    ZJ_NO_UNROLL
    for (; count < limit && at >= kLongestSequence; ++count) step(to[count]);
    for (std::uint32_t field = 0; field < kFields; ++field) states[field] = now[field];
    position = base + at;
    state_bits = taken;
    left -= count;
    return count;
  }

  /// No states follow the last sequence.
  [[nodiscard]] ZJ_TEAM bool is_sound() const {
    return left > 0 ? position >= 0 : position + state_bits == 0;
  }

 private:
  /// The position of the first staged word, which lies at a multiple of 16 bytes.
  [[nodiscard]] ZJ_TEAM std::int32_t bottom() const {
    const auto skew = static_cast<std::int32_t>(8 * misalignment(bits.data, 16));
    return (128 * (((position + skew) >> 7) + 1)) - skew -
           static_cast<std::int32_t>(32 * kStagedWords);
  }
};

}  // namespace zj::decode::zstd
