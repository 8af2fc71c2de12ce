// The steps that number filters decode by. Both backends compile this one source, which uses only
// exactly rounded operations and moves NaNs by their bits, so both give what NumPy gives on x86.
#pragma once

#include <cmath>
#include <cstdint>

#include "codec/number.hpp"

namespace zj {

/// A wide type is one that `convert::widest` gives.
enum class FilterOp : std::uint8_t {
  /// The byte order.
  reverse,
  /// To the wide type.
  widen,
  /// From a wide type, as NumPy's `astype` does.
  narrow,
  /// f64 / `a` + `b`, rounded twice to `precision`.
  unscale,
  /// A wide integer / `a` + `b`. Refuses a remainder, and a result that `to` does not hold.
  unscale_exactly,
  /// From a wide type, by the `a` entries that follow, or else by `rounding` and `out_of_range`.
  cast_value,
  /// Of the `cast_value` before it, which maps the wide value `a` to `b`.
  entry,
  /// Running sums of every `b`th element, along rows of `a` elements or the whole chunk if that is
  /// 0. `b` divides `a`. Integers wrap, and floats round after each addition. This is the one step
  /// that reaches beyond its element.
  accumulate,

  // The rest only encode, and are in encode_step.hpp.

  /// The inverse of `accumulate`. Doubts a float that is not finite.
  difference,
  /// Doubts a wide value that `to` does not hold, and changes none.
  require,
  /// The steps between these two work on a copy. `restore` doubts a value whose copy has come to
  /// differ in the bits `a`.
  save,
  restore,
  /// (f64 - `b`) * `a`, rounded twice to `precision`. Doubts an overflow.
  scale,
  /// The inverse of `unscale_exactly`.
  scale_exactly,
  /// An f64 to a whole number, ties to even.
  round,
  /// An f64 to a multiple of 1 / `a`, computed in `precision`, unless that overflows.
  quantize,
  /// Rounds the last `a` bits of a float away.
  round_bits,
};

enum class Rounding : std::uint8_t { nearest_even, to_zero, up, down, nearest_away };
enum class OutOfRange : std::uint8_t { clamp, wrap, error };

struct FilterStep {
  FilterOp op;
  Number from;
  Number to;
  Number precision = Number::f64;
  Rounding rounding = Rounding::nearest_even;
  OutOfRange out_of_range = OutOfRange::error;
  /// Operands, as the bits of the wide type.
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  /// Set if it may refuse a value. The host's message is "`codec`: VALUE `fault` TYPE".
  const char* codec = nullptr;
  const char* fault = nullptr;
};

/// A value that a step has refused.
struct alignas(16) RefusedValue {
  std::uint64_t value = 0;
  /// Counts from 1, and is 0 if none was refused.
  std::uint64_t step = 0;
};

namespace filter {

using convert::bits_as;

inline constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
inline constexpr std::uint64_t kInfinity = std::uint64_t{0x7FF} << 52U;
inline constexpr std::uint64_t kQuiet = std::uint64_t{1} << 51U;

ZJ_HOST_DEVICE inline bool is_nan(std::uint64_t f64) { return (f64 & ~kSign) > kInfinity; }

/// These three describe a floating-point type.
ZJ_HOST_DEVICE constexpr unsigned fraction_bits(Number type) {
  if (number_size(type) == 2) return type == Number::f16 ? 10 : 7;
  return type == Number::f32 ? 23 : 52;
}
ZJ_HOST_DEVICE constexpr std::uint64_t sign_of(Number type) {
  return std::uint64_t{1} << ((8 * number_size(type)) - 1);
}
ZJ_HOST_DEVICE constexpr std::uint64_t infinity_of(Number type) {
  return (sign_of(type) - 1) >> fraction_bits(type) << fraction_bits(type);
}

/// As `convert::widen`, but a NaN keeps its sign and its payload.
ZJ_HOST_DEVICE inline std::uint64_t widen(Number from, std::uint64_t bits) {
  if (is_float(from) && from != Number::f64 && (bits & (sign_of(from) - 1)) > infinity_of(from)) {
    return ((bits & sign_of(from)) != 0 ? kSign : 0) | kInfinity | kQuiet |
           ((bits << (52 - fraction_bits(from))) & (kQuiet - 1));
  }
  return convert::widen(from, bits);
}

/// As `convert::narrow`, but likewise, and floats wrap into integers. On x86, NumPy goes by way of
/// an int32 where that holds the type, and of an int64 otherwise. What is beyond that becomes the
/// least such integer. Only for uint32 does its result vary, with the length of the array.
ZJ_HOST_DEVICE inline std::uint64_t narrow(Number wide, Number to, std::uint64_t bits) {
  if (wide != Number::f64 || to == Number::boolean) return convert::narrow(wide, to, bits);
  if (to == Number::f64) return bits;
  if (is_float(to)) {
    if (!is_nan(bits)) return convert::narrow(wide, to, bits);
    return (bits >= kSign ? sign_of(to) : 0) | infinity_of(to) |
           (((bits & (kQuiet - 1)) | kQuiet) >> (52 - fraction_bits(to)));
  }
  const auto value = bits_as<double>(bits);
  if (to == Number::i32 || number_size(to) < 4) {
    return fabs(value) < 0x1p31 ? static_cast<std::int32_t>(value) : INT32_MIN;
  }
  if (to == Number::u64 && value >= 0x1p63) {
    return value < 0x1p64 ? static_cast<std::uint64_t>(value) : 0;
  }
  return fabs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : kSign;
}

/// The `result` of an operation on two f64, in `precision`. A double has over twice the digits of
/// the narrower types, so this is exactly what arithmetic in that type gives.
ZJ_HOST_DEVICE inline std::uint64_t rounded(Number precision, double result, std::uint64_t left,
                                            std::uint64_t right) {
  const auto bits = bits_as<std::uint64_t>(result);
  if (is_nan(bits))
    return (is_nan(left) ? left : is_nan(right) ? right : kSign) | kInfinity | kQuiet;
  if (precision == Number::f64) return bits;
  if (precision == Number::f32) return bits_as<std::uint64_t, double>(static_cast<float>(result));
  return convert::widen(precision, convert::narrow(Number::f64, precision, bits));
}

ZJ_HOST_DEVICE inline std::uint64_t add(Number precision, std::uint64_t left, std::uint64_t right) {
  return rounded(precision, bits_as<double>(left) + bits_as<double>(right), left, right);
}

ZJ_HOST_DEVICE inline std::uint64_t divide(Number precision, std::uint64_t left,
                                           std::uint64_t right) {
  return rounded(precision, bits_as<double>(left) / bits_as<double>(right), left, right);
}

/// Returns false to refuse the value, as `cast_value` below does.
ZJ_HOST_DEVICE inline bool unscale_exactly(const FilterStep& step, std::uint64_t& value) {
  const std::uint64_t stored = value;
  const bool is_signed = step.from == Number::i64;
  // The least integer divided by -1 overflows, so that scale is a subtraction.
  if (is_signed && step.a == ~std::uint64_t{0}) {
    value = step.b - stored;
    return ((step.b ^ stored) & (step.b ^ value)) < kSign &&
           convert::fits(step.from, step.to, value);
  }
  const std::uint64_t quotient =
      is_signed ? static_cast<std::int64_t>(stored) / static_cast<std::int64_t>(step.a)
                : stored / step.a;
  value = quotient + step.b;
  const bool overflows =
      is_signed ? ((quotient ^ value) & (step.b ^ value)) >= kSign : value < quotient;
  return quotient * step.a == stored && !overflows && convert::fits(step.from, step.to, value);
}

/// A finite number of any wide type: `digits` times 2 to the `exponent`.
struct Exact {
  bool negative;
  std::uint64_t digits;
  int exponent = 0;

  ZJ_HOST_DEVICE Exact(Number wide, std::uint64_t bits)
      : negative(wide != Number::u64 && bits >= kSign), digits(negative ? 0 - bits : bits) {
    if (wide != Number::f64) return;
    const auto biased = static_cast<int>((bits & kInfinity) >> 52U);
    digits = (bits % (2 * kQuiet)) + (biased != 0 ? 2 * kQuiet : 0);
    exponent = (biased != 0 ? biased : 1) - 1075;
  }

  /// The exponent of the first digit, of a number other than 0.
  [[nodiscard]] ZJ_HOST_DEVICE int leading() const {
#ifdef __CUDA_ARCH__
    return exponent + 63 - __clzll(static_cast<long long>(digits));
#else
    return exponent + 63 - __builtin_clzll(digits);
#endif
  }

  /// To a multiple of 2 to the `place`.
  ZJ_HOST_DEVICE void round(int place, Rounding mode) {
    if (exponent >= place) return;
    // Only floats lose more, and their 53 digits are below the half either way.
    const unsigned shift = place - exponent < 63 ? place - exponent : 63;
    const std::uint64_t half = std::uint64_t{1} << (shift - 1);
    const std::uint64_t rest = digits & ((2 * half) - 1);
    digits >>= shift;
    exponent = place;
    bool grows = rest != 0 && mode == (negative ? Rounding::down : Rounding::up);
    if (mode == Rounding::nearest_even) grows = rest + (digits & 1U) > half;
    if (mode == Rounding::nearest_away) grows = rest >= half;
    digits += grows ? 1 : 0;
  }
};

ZJ_HOST_DEVICE inline bool cast_to_float(const FilterStep& step, std::uint64_t& value) {
  Exact number(step.from, value);
  const auto fraction = static_cast<int>(fraction_bits(step.to));
  const auto top = static_cast<int>(infinity_of(step.to) >> (fraction + 1U));
  if (number.digits == 0 || (step.from == Number::f64 && (value & kInfinity) == kInfinity)) {
    value = narrow(step.from, step.to, value);
    return true;
  }
  const int first = number.leading() > 1 - top ? number.leading() : 1 - top;
  const int place = first - fraction;
  number.round(place, step.rounding);
  // The leading digit, and any carry, add to the exponent.
  const std::uint64_t size = (static_cast<std::uint64_t>(first + top - 1) << fraction) +
                             (number.digits << (number.exponent - place));
  const bool fits = size < infinity_of(step.to);
  value = (number.negative ? sign_of(step.to) : 0) | (fits ? size : infinity_of(step.to));
  return fits || step.out_of_range == OutOfRange::clamp;
}

ZJ_HOST_DEVICE inline bool cast_to_integer(const FilterStep& step, std::uint64_t& value) {
  if (step.from == Number::f64 && (value & kInfinity) == kInfinity) return false;
  Exact number(step.from, value);
  number.round(0, step.rounding);
  const bool is_signed = step.to <= Number::i64;
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - (8 * number_size(step.to)) + is_signed);
  std::uint64_t limit = most;
  if (number.negative) limit = is_signed ? most + 1 : 0;
  std::uint64_t size = number.exponent < 64 ? number.digits << number.exponent : 0;
  const bool fits = number.digits == 0 || (number.leading() < 64 && size <= limit);
  if (!fits && step.out_of_range == OutOfRange::clamp) size = limit;
  value = number.negative ? 0 - size : size;
  return fits || step.out_of_range != OutOfRange::error;
}

ZJ_HOST_DEVICE inline bool cast_value(const FilterStep& step, const FilterStep* entries,
                                      std::uint64_t& value) {
  for (std::uint64_t i = 0; i < step.a; ++i) {
    const std::uint64_t key = entries[i].a;
    const bool alike =
        step.from == Number::f64 && ((key | value) << 1U == 0 || (is_nan(key) && is_nan(value)));
    if (key != value && !alike) continue;
    value = entries[i].b;
    return true;
  }
  return is_float(step.to) ? cast_to_float(step, value) : cast_to_integer(step, value);
}

// NOLINTBEGIN(modernize-use-std-bit): device code cannot call <bit>
ZJ_HOST_DEVICE inline std::uint64_t reverse(std::uint64_t bits, unsigned size) {
  constexpr std::uint64_t kBytes = 0x00FF00FF00FF00FF;
  constexpr std::uint64_t kPairs = 0x0000FFFF0000FFFF;
  bits = ((bits & kBytes) << 8U) | ((bits >> 8U) & kBytes);
  bits = ((bits & kPairs) << 16U) | ((bits >> 16U) & kPairs);
  return ((bits << 32U) | (bits >> 32U)) >> (64 - (8 * size));
}
// NOLINTEND(modernize-use-std-bit)

/// Runs element-wise steps on some 64-bit `values`, each of which has a number in its low bits.
/// Types are chosen outside the loops, once for all the values.
template <class Values>
ZJ_HOST_DEVICE RefusedValue run(const FilterStep* steps, std::uint32_t count, Values& values) {
  RefusedValue refused;
  for (std::uint32_t i = 0; i < count; ++i) {
    const FilterStep step = steps[i];
    const auto checked = [&](auto change) {
      ZJ_UNROLL
      for (auto& value : values) {
        const std::uint64_t given = value;
        if (!change(value) && refused.step == 0) refused = {given, i + 1};
      }
    };
    const auto unscale = [&](Number precision) {
      ZJ_UNROLL
      for (auto& value : values) value = add(precision, divide(precision, value, step.a), step.b);
    };
    switch (step.op) {
      case FilterOp::reverse:
        ZJ_UNROLL
        for (auto& value : values) value = reverse(value, number_size(step.from));
        break;
      case FilterOp::widen:
        with_number(step.from, [&](auto from) {
          ZJ_UNROLL
          for (auto& value : values) value = widen(decltype(from)::value, value);
        });
        break;
      case FilterOp::narrow:
        with_wide_and_number(step.from, step.to, [&](auto wide, auto to) {
          ZJ_UNROLL
          for (auto& value : values) {
            value = narrow(decltype(wide)::value, decltype(to)::value, value);
          }
        });
        break;
      case FilterOp::unscale:
        if (step.precision == Number::f64) {
          unscale(Number::f64);
        } else {
          unscale(step.precision);
        }
        break;
      case FilterOp::unscale_exactly:
        checked([&](std::uint64_t& value) { return unscale_exactly(step, value); });
        break;
      case FilterOp::cast_value:
        checked([&](std::uint64_t& value) { return cast_value(step, steps + i + 1, value); });
        break;
      default:
        break;
    }
  }
  return refused;
}

}  // namespace filter
}  // namespace zj
