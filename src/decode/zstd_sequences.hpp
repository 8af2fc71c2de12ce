// The sequences of a block (RFC 8878, section 3.1.1.3.2), which one thread decodes.
#pragma once

#include <cstdint>

#include "decode/zstd_fse.hpp"

namespace zj::decode::zstd {

/// A sequence's three numbers, in the order in which a block describes their tables.
enum Field : std::uint8_t { kLiterals, kOffset, kMatch, kFields };

enum Mode : std::uint8_t { kPredefined, kSingle, kDescribed, kRepeated };

inline constexpr std::uint32_t kShortestMatch = 3;

ZJ_TEAM std::uint32_t most_symbols(std::uint32_t field) {
  return field == kLiterals ? 36 : field == kOffset ? 32 : kMostSymbols;
}

ZJ_TEAM void predefine(std::uint32_t field, Distribution& distribution) {
  static constexpr std::int8_t kShares[kFields][kMostSymbols] = {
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

/// Each code's baseline is a multiple of the range of its extra bits, once match lengths count
/// from the shortest.
ZJ_TEAM std::uint32_t meaning_of(std::uint32_t field, std::uint32_t code) {
  // Lead and bits of the codes between those without extra bits and the powers of two.
  static constexpr std::uint8_t kLiteralCodes[][2] = {{8, 1}, {9, 1}, {10, 1}, {11, 1}, {6, 2},
                                                      {7, 2}, {4, 3}, {5, 3},  {3, 4}};
  static constexpr std::uint8_t kMatchCodes[][2] = {{16, 1}, {17, 1}, {18, 1}, {19, 1},
                                                    {10, 2}, {11, 2}, {6, 3},  {7, 3},
                                                    {4, 4},  {5, 4},  {3, 5}};
  if (field == kOffset) return State::meaning(1, code);
  const bool literals = field == kLiterals;
  if (code < (literals ? 16 : 32)) return State::meaning(code, 0);
  if (code >= (literals ? 25 : 43)) return State::meaning(1, code - (literals ? 19 : 36));
  const std::uint8_t* found = literals ? kLiteralCodes[code - 16] : kMatchCodes[code - 32];
  return State::meaning(found[0], found[1]);
}

struct Tables {
  State states[512 + 256 + 512];
  std::uint32_t work[kFields][kMostSymbols];

  ZJ_TEAM static std::uint32_t start_of(std::uint32_t field) {
    return field == kLiterals ? 0 : field == kOffset ? 512 : 768;
  }
};

/// The three most recent distances. A block's first ones come from the block before, which another
/// thread is still decoding. So each block starts from stand-ins, which stay recognisable when
/// sequences subtract from them, and which are replaced later. 0 is no valid distance.
struct Repeats {
  static constexpr std::uint32_t kStandIn = kLargestStream + 1;
  static constexpr unsigned kSpanBits = 20;
  static constexpr std::uint32_t kTop = (1U << kSpanBits) - 1;

  std::uint32_t first;
  std::uint32_t second;
  std::uint32_t third;

  ZJ_TEAM static Repeats stand_ins() {
    return {kStandIn + kTop, kStandIn + (1U << kSpanBits) + kTop, kStandIn + (2U << kSpanBits) + kTop};
  }

  /// Replaces a stand-in with one of these.
  [[nodiscard]] ZJ_TEAM std::uint32_t resolve(std::uint32_t distance) const {
    if (distance < kStandIn) return distance;
    const std::uint32_t index = (distance - kStandIn) >> kSpanBits;
    const std::uint32_t known = index == 0 ? first : index == 1 ? second : third;
    return known - least(known, kTop - (distance & kTop));
  }

  [[nodiscard]] ZJ_TEAM Repeats resolve(const Repeats& later) const {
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
  static constexpr unsigned kLengthBits = 17;

  std::uint64_t packed;

  ZJ_TEAM static Sequence of(std::uint32_t literals, std::uint32_t longer, std::uint32_t distance) {
    return {(std::uint64_t{distance} << (2 * kLengthBits)) | (std::uint64_t{longer} << kLengthBits) | literals};
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t literals() const { return low_bits(packed, kLengthBits); }
  [[nodiscard]] ZJ_TEAM std::uint32_t match() const {
    return kShortestMatch + low_bits(packed >> kLengthBits, kLengthBits);
  }
  /// May be a stand-in.
  [[nodiscard]] ZJ_TEAM std::uint32_t distance() const { return packed >> (2 * kLengthBits); }
};

/// A block's bit stream, which can be left and taken up again.
struct SequenceReader {
  Input bits;
  std::int32_t position;
  /// As `take_bits` gives them: with the size of the table added.
  std::uint16_t states[kFields];
  std::uint8_t logs[kFields];
  /// Sequences still to decode.
  std::uint32_t left;
  /// After the last `read`, in terms of those before it.
  Repeats repeats;

  /// Needs `bits` and `logs`.
  ZJ_TEAM void start() {
    position = top_of(bits);
    std::uint64_t window = window_below(bits, position);
    for (std::uint32_t field = 0; field < kFields; ++field) {
      states[field] = take_bits(window, 1, logs[field]);
      position -= logs[field];
    }
  }

  /// Returns false if the stream ended too early or too late.
  ZJ_TEAM bool read(const Tables& tables, std::uint64_t* to, std::uint32_t count) {
    constexpr std::uint32_t kMostStateBits = 9 + 8 + 9;
    const auto origin = [&](Field field) { return Tables::start_of(field) - (1U << logs[field]); };
    const std::uint32_t origins[kFields] = {origin(kLiterals), origin(kOffset), origin(kMatch)};
    std::uint32_t now[kFields] = {states[kLiterals], states[kOffset], states[kMatch]};
    const Input input = bits;
    std::int32_t at = position;
    Repeats recent = Repeats::stand_ins();
    std::uint32_t state_bits = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const State literals = tables.states[origins[kLiterals] + now[kLiterals]];
      const State offset = tables.states[origins[kOffset] + now[kOffset]];
      const State match = tables.states[origins[kMatch] + now[kMatch]];
      std::uint64_t window = window_below(input, at);
      const State sums{literals.packed + offset.packed + match.packed};
      const auto offset_value = take_bits(window, offset.value_lead(), offset.value_bits());
      const auto match_value = take_bits(window, match.value_lead(), match.value_bits());
      const auto literal_value = take_bits(window, literals.value_lead(), literals.value_bits());
      at -= sums.value_bits();
      if (sums.value_bits() > 64 - kMostStateBits) window = window_below(input, at);
      now[kLiterals] = take_bits(window, literals.next_lead(), literals.next_bits());
      now[kMatch] = take_bits(window, match.next_lead(), match.next_bits());
      now[kOffset] = take_bits(window, offset.next_lead(), offset.next_bits());
      state_bits = sums.next_bits();
      at -= state_bits;
      recent.advance(offset_value, literal_value != 0);
      to[i] = Sequence::of(literal_value, match_value, recent.first).packed;
    }
    for (std::uint32_t field = 0; field < kFields; ++field) states[field] = now[field];
    position = at;
    repeats = recent;
    left -= count;
    // No states follow the last sequence.
    return left > 0 ? at >= 0 : at + static_cast<std::int32_t>(state_bits) == 0;
  }
};

}  // namespace zj::decode::zstd
