#include "codec/array_to_array/numbers.hpp"

#include <cstring>
#include <functional>
#include <type_traits>

#include "format/narrow_float.hpp"

namespace zj {
namespace {

NarrowFloat narrow_format(Kind kind) {
  return kind == Kind::bfloat16 ? NarrowFloat::bfloat16 : NarrowFloat::float16;
}

// A float that no 64-bit integer holds is undefined in NumPy too; x86 gives this value.
template <class To, class From>
To cast(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (value >= 0 && value < 0x1p64) return static_cast<To>(static_cast<std::uint64_t>(value));
    return static_cast<To>(value < 0 && value >= -0x1p63 ? static_cast<std::int64_t>(value)
                                                         : INT64_MIN);
  } else {
    return static_cast<To>(value);
  }
}

// Calls `visit` with a value of the C++ type for `type`, which is not a 16-bit float.
template <class Visit>
void with_type(NumberType type, Visit visit) {
  const auto integer = [&]<class Unsigned>(Unsigned value) {
    if (type.is_signed()) return visit(std::make_signed_t<Unsigned>());
    return visit(value);
  };
  if (type.floating() && type.size == 4) return visit(0.0F);
  if (type.floating()) return visit(0.0);
  if (type.size == 1) return integer(std::uint8_t());
  if (type.size == 2) return integer(std::uint16_t());
  if (type.size == 4) return integer(std::uint32_t());
  return integer(std::uint64_t());
}

void reverse(NumberType type, Bytes stored) {
  reverse_words(stored, type.size, {{{.offset = 0, .word_size = type.size, .count = 1}}});
}

}  // namespace

template <class Wide>
void load(NumberType type, const std::uint8_t* stored, std::span<Wide> values) {
  std::vector<std::uint8_t> native;
  if (type.big_endian) {
    native.assign(stored, stored + (values.size() * type.size));
    reverse(type, native);
    stored = native.data();
  }
  const auto each = [&]<class T>(T number, auto change) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&number, stored + (i * sizeof number), sizeof number);
      values[i] = cast<Wide>(change(number));
    }
  };
  if (type.floating() && type.size == 2) {
    each(std::uint16_t(),
         [&](std::uint16_t bits) { return widen(bits, narrow_format(type.kind)); });
  } else {
    with_type(type, [&](auto number) { each(number, std::identity()); });
  }
}

template <class Wide>
void store(NumberType type, std::span<const Wide> values, std::uint8_t* stored) {
  const auto each = [&](auto change) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto number = change(values[i]);
      std::memcpy(stored + (i * sizeof number), &number, sizeof number);
    }
  };
  if (type.kind == Kind::boolean) {
    each([](Wide value) { return value != 0; });
  } else if (type.floating() && type.size == 2) {
    each([&](Wide value) { return narrow(static_cast<double>(value), narrow_format(type.kind)); });
  } else {
    with_type(type, [&]<class T>(T) { each([](Wide value) { return cast<T>(value); }); });
  }
  if (type.big_endian) reverse(type, {stored, values.size() * type.size});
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
  return widen(narrow(value, narrow_format(kind)), narrow_format(kind));
}

}  // namespace zj
