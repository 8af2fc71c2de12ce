// Stored numbers of any type, for the filters that compute. They work on blocks of a wide type
// (int64, uint64, double or long double), so that no code is needed per pair of stored types.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "base/types.hpp"
#include "codec/filter_steps.hpp"

namespace zj {

/// Bool, an integer or a real floating-point type.
struct NumberType {
  Kind kind;
  std::size_t size;
  bool big_endian = false;

  [[nodiscard]] bool floating() const { return kind == Kind::floating || kind == Kind::bfloat16; }
  [[nodiscard]] bool is_signed() const { return kind == Kind::signed_integer; }
  /// The range of an integer type.
  [[nodiscard]] std::uint64_t most() const {
    return UINT64_MAX >> (64 - (8 * size) + (is_signed() ? 1 : 0));
  }
  [[nodiscard]] std::int64_t least() const {
    return is_signed() ? -static_cast<std::int64_t>(most()) - 1 : 0;
  }
  [[nodiscard]] Number number() const { return number_of(kind, size).value_or(Number::boolean); }
  bool operator==(const NumberType&) const = default;
};

/// `load` and `store` convert as NumPy's `astype` does: integers wrap, and floats round to nearest
/// even or, into an integer, towards zero.
template <class Wide>
void load(NumberType type, const std::uint8_t* stored, std::span<Wide> values);
template <class Wide>
void store(NumberType type, std::span<const Wide> values, std::uint8_t* stored);

template <class Wide>
Wide load_one(NumberType type, ConstBytes stored) {
  Wide value{};
  load(type, stored.data(), std::span(&value, 1));
  return value;
}

/// Loads `in` in order, replaces each value by `change(value)` and stores it in `out`.
template <class Wide, class Change>
void transform(NumberType from, ConstBytes in, NumberType to, Bytes out, Change change) {
  std::array<Wide, 512> block;
  const std::size_t count = in.size() / from.size;
  for (std::size_t at = 0; at < count; at += block.size()) {
    const std::span<Wide> values(block.data(), std::min(block.size(), count - at));
    load(from, &in[at * from.size], values);
    for (Wide& value : values) value = change(value);
    store<Wide>(to, values, &out[at * to.size]);
  }
}

/// Puts the byte orders of `from` and `to` around `steps`.
FilterSteps in_byte_orders(NumberType from, const FilterSteps& steps, NumberType to);
/// As NumPy's `astype`. There are none between equal types.
FilterSteps cast_steps(NumberType from, NumberType to);
void cast_numbers(NumberType from, ConstBytes in, NumberType to, Bytes out);

double round_to_16_bits(Kind kind, double value);

/// Rounds to a floating-point type. A double has over twice the digits of the narrower types, so
/// rounding its sum, product or quotient gives exactly what arithmetic in that type gives.
inline double round_to(NumberType type, double value) {
  if (type.size == 8) return value;
  return type.size == 4 ? static_cast<float>(value) : round_to_16_bits(type.kind, value);
}

}  // namespace zj
