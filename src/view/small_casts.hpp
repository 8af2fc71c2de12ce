// Casts from or to a small kind, in the steps of `convert`. They are apart from those so that the
// common casts do not pay for them. A NaN keeps its sign, as in ml_dtypes.
#pragma once

#include <cstdint>

#include "codec/number.hpp"
#include "format/small_number.hpp"

namespace zj {

static_assert(!is_small(static_cast<Kind>(Number::boolean)));

ZJ_HOST_DEVICE constexpr bool is_small(Number type) { return is_small(static_cast<Kind>(type)); }

namespace small {

/// A widened value that fits every small kind: the integer 1, or the least positive double.
inline constexpr std::uint64_t kFitting = 1;

ZJ_HOST_DEVICE constexpr Number widest(Number type) {
  if (!is_small(type)) return convert::widest(type);
  return is_small_float(static_cast<Kind>(type)) ? Number::f64 : Number::i64;
}

ZJ_HOST_DEVICE inline std::uint64_t widen(Number from, std::uint64_t bits) {
  const auto kind = static_cast<Kind>(from);
  const auto byte = static_cast<std::uint8_t>(bits);
  if (is_small_integer(kind)) return static_cast<std::uint64_t>(SmallInteger(kind).widen(byte));
  if (is_small(kind)) return convert::bits_as<std::uint64_t>(SmallFloat::of(kind).widen(byte));
  const std::uint64_t sign = is_float(from) ? bits >> ((8 * number_size(from)) - 1) << 63U : 0;
  return convert::widen(from, bits) | sign;
}

ZJ_HOST_DEVICE inline std::uint64_t narrow(Number wide, Number to, std::uint64_t bits) {
  const auto kind = static_cast<Kind>(to);
  if (is_small_float(kind)) return SmallFloat::of(kind).narrow(convert::for_rounding(wide, bits));
  if (!is_small(kind)) {
    const std::uint64_t sign = is_float(to) ? bits >> 63U << ((8 * number_size(to)) - 1) : 0;
    return convert::narrow(wide, to, bits) | sign;
  }
  const SmallInteger format(kind);
  if (wide != Number::f64) return format.wrap(bits);
  return format.wrap(
      convert::saturate(convert::bits_as<double>(bits), format.bits(), format.least() < 0));
}

ZJ_HOST_DEVICE inline bool fits(Number wide, Number to, std::uint64_t bits) {
  const auto kind = static_cast<Kind>(to);
  if (!is_small(kind)) return convert::fits(wide, to, bits);
  const double value = convert::for_rounding(wide, bits);
  if (is_small_float(kind)) return SmallFloat::of(kind).holds(value);
  return value > SmallInteger(kind).least() - 1 && value < SmallInteger(kind).most() + 1;
}

}  // namespace small
}  // namespace zj
