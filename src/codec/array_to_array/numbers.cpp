#include "codec/array_to_array/numbers.hpp"

#include <type_traits>

namespace zj {
namespace {

using convert::bits_as;

/// A `Wide` other than long double.
template <class Wide>
constexpr Number kWideNumber = std::is_floating_point_v<Wide> ? Number::f64
                               : std::is_signed_v<Wide>       ? Number::i64
                                                              : Number::u64;

// Here and in `to_stored`, the processor casts float32 as the steps do, and several at once.
template <class Wide, Number kType>
Wide from_stored(std::uint64_t bits) {
  constexpr Number kWidest = convert::widest(kType);
  if constexpr (kType == Number::f32 && std::is_floating_point_v<Wide>) {
    return convert::as_float(bits);
  } else if constexpr (!std::is_same_v<Wide, long double>) {
    const std::uint64_t wide = kType <= Number::u64 ? bits : filter::widen(kType, bits);
    return bits_as<Wide>(filter::narrow(kWidest, kWideNumber<Wide>, wide));
  } else if constexpr (kWidest == Number::f64) {
    return from_stored<double, kType>(bits);
  } else if constexpr (kWidest == Number::i64) {
    return from_stored<std::int64_t, kType>(bits);
  } else {
    return from_stored<std::uint64_t, kType>(bits);
  }
}

template <Number kType, class Wide>
std::uint64_t to_stored(Wide value) {
  if constexpr (kType == Number::f32) {
    return bits_as<std::uint32_t>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<Wide, long double>) {
    // A long double stands for a double, or for an integer, which may have more digits and wraps.
    constexpr double kAsDouble = kType <= Number::u64 ? INT32_MAX : 0x1p53;
    if (value > kAsDouble && value < 0x1p64)
      return to_stored<kType>(static_cast<std::uint64_t>(value));
    if (value < -kAsDouble && value >= -0x1p63)
      return to_stored<kType>(static_cast<std::int64_t>(value));
    return to_stored<kType>(static_cast<double>(value));
  } else {
    return filter::narrow(kWideNumber<Wide>, kType, bits_as<std::uint64_t>(value));
  }
}

void reverse_numbers(NumberType type, Bytes stored) {
  reverse_words(stored, type.size, {{{.offset = 0, .word_size = type.size, .count = 1}}});
}

}  // namespace

template <class Wide>
void load(NumberType type, const std::uint8_t* stored, std::span<Wide> values) {
  std::vector<std::uint8_t> native;
  if (type.big_endian) {
    native.assign(stored, stored + (values.size() * type.size));
    reverse_numbers(type, native);
    stored = native.data();
  }
  with_number(type.number(), [stored, values](auto constant) {
    constexpr Number kType = decltype(constant)::value;
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = from_stored<Wide, kType>(load_number<kType>(stored, i));
    }
  });
}

template <class Wide>
void store(NumberType type, std::span<const Wide> values, std::uint8_t* stored) {
  with_number(type.number(), [&](auto constant) {
    constexpr Number kType = decltype(constant)::value;
    std::uint8_t* const to = stored;
    std::size_t i = 0;
    for (const Wide value : values) store_number<kType>(to, i++, to_stored<kType>(value));
  });
  if (type.big_endian) reverse_numbers(type, {stored, values.size() * type.size});
}

template void load(NumberType, const std::uint8_t*, std::span<std::int64_t>);
template void load(NumberType, const std::uint8_t*, std::span<std::uint64_t>);
template void load(NumberType, const std::uint8_t*, std::span<double>);
template void load(NumberType, const std::uint8_t*, std::span<long double>);
template void store(NumberType, std::span<const std::int64_t>, std::uint8_t*);
template void store(NumberType, std::span<const std::uint64_t>, std::uint8_t*);
template void store(NumberType, std::span<const double>, std::uint8_t*);
template void store(NumberType, std::span<const long double>, std::uint8_t*);

FilterSteps in_byte_orders(NumberType from, const FilterSteps& steps, NumberType to) {
  FilterSteps all;
  if (from.big_endian) append_reversal(all, from.size);
  all.insert(all.end(), steps.begin(), steps.end());
  if (to.big_endian) append_reversal(all, to.size);
  return all;
}

FilterSteps cast_steps(NumberType from, NumberType to) {
  FilterSteps steps;
  append_cast(steps, from.number(), to.number());
  return in_byte_orders(from, steps, to);
}

void cast_numbers(NumberType from, ConstBytes in, NumberType to, Bytes out) {
  if (const FilterSteps steps = cast_steps(from, to); !steps.empty()) {
    run_filters(steps, in, out.data());
  } else {
    std::ranges::copy(in, out.begin());
  }
}

double round_to_16_bits(Kind kind, double value) {
  const auto bits = bits_as<std::uint64_t>(value);
  return kind == Kind::bfloat16
             ? from_stored<double, Number::bf16>(filter::narrow(Number::f64, Number::bf16, bits))
             : from_stored<double, Number::f16>(filter::narrow(Number::f64, Number::f16, bits));
}

}  // namespace zj
