// The steps that number filters encode by on a GPU.
//
// They give the host encoder's bits for every value that a filter stores plainly. Any other value
// is *in doubt*: the host then encodes its chunk, and either refuses the value or finds that it is
// padding. So the rules of refusal and their messages exist once.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "codec/filter_step.hpp"

namespace zj::filter {

ZJ_HOST_DEVICE inline bool is_finite(std::uint64_t f64) { return (f64 & kInfinity) != kInfinity; }

/// Rounds the last `dropped` bits of a float's fraction away, ties to even. `dropped` is not 0.
template <class Word>
ZJ_HOST_DEVICE Word round_bits(Word word, unsigned fraction, unsigned dropped) {
  constexpr Word kMagnitude = static_cast<Word>(-1) >> 1U;
  const Word infinity = kMagnitude >> fraction << fraction;
  const Word under_half = (Word{1} << (dropped - 1)) - 1;
  const Word sum = word + under_half + ((word >> dropped) & 1U);
  Word rounded = sum >> dropped << dropped;
  // The largest numbers would round to infinity, so they are truncated.
  if ((rounded & kMagnitude) == infinity) rounded = word >> dropped << dropped;
  // Rounding would turn some NaNs into numbers. The one that CUDA computes would become -0.
  const bool loses_nan = (word & kMagnitude) > infinity && (rounded & kMagnitude) <= infinity;
  return loses_nan ? word : rounded;
}

ZJ_HOST_DEVICE inline std::uint64_t multiply(Number precision, std::uint64_t left,
                                             std::uint64_t right) {
  return rounded(precision, bits_as<double>(left) * bits_as<double>(right), left, right);
}

ZJ_HOST_DEVICE inline std::uint64_t whole(std::uint64_t f64) {
  return is_nan(f64) ? f64 | kQuiet : bits_as<std::uint64_t>(rint(bits_as<double>(f64)));
}

/// A `difference`. Here and below, the result is false for a value in doubt.
ZJ_HOST_DEVICE inline bool subtract(Number type, std::uint64_t& value, std::uint64_t earlier) {
  if (!is_float(type)) {
    value -= earlier;
    return true;
  }
  value =
      narrow(Number::f64, type, add(Number::f64, widen(type, value), widen(type, earlier) ^ kSign));
  return (value & infinity_of(type)) != infinity_of(type);
}

/// Exact if decoding restores the value.
ZJ_HOST_DEVICE inline bool scale_exactly(const FilterStep& step, std::uint64_t& value) {
  const std::uint64_t given = value;
  value = (given - step.b) * step.a;
  std::uint64_t restored = value;
  return value != kSign && convert::fits(step.from, step.to, value) &&
         unscale_exactly(step, restored) && restored == given;
}

ZJ_HOST_DEVICE inline bool encode_one(const FilterStep& step, std::uint64_t& value,
                                      std::uint64_t& saved) {
  const std::uint64_t given = value;
  switch (step.op) {
    case FilterOp::require:
      return convert::fits(step.from, step.to, value);
    case FilterOp::save:
      saved = value;
      return true;
    case FilterOp::restore:
      value = saved;
      return ((given ^ saved) & step.a) == 0;
    case FilterOp::scale:
      value = multiply(step.precision, add(step.precision, value, step.b ^ kSign), step.a);
      return is_finite(value) || !is_finite(given);
    case FilterOp::scale_exactly:
      return scale_exactly(step, value);
    case FilterOp::round:
      value = whole(value);
      return true;
    case FilterOp::quantize:
      value = divide(step.precision, whole(multiply(step.precision, value, step.a)), step.a);
      if ((value & ~kSign) == kInfinity) value = given;
      return true;
    case FilterOp::round_bits: {
      // At the top of the word, a narrower float rounds as it would in a word of its own.
      const unsigned below = 64 - (8 * number_size(step.from));
      value = round_bits(value << below, fraction_bits(step.from) + below, step.a + below) >> below;
      return true;
    }
    default:  // the caller has taken a `difference`
      return true;
  }
}

/// As `run`, for steps of either direction. Returns false if a value is in doubt.
template <std::size_t kCount>
ZJ_HOST_DEVICE bool run_encoding(const FilterStep* steps, std::uint32_t count,
                                 std::uint64_t (&values)[kCount]) {
  bool plain = true;
  std::uint64_t saved[kCount] = {};
  for (std::uint32_t i = 0; i < count; ++i) {
    const FilterStep step = steps[i];
    if (step.op < FilterOp::difference) {
      plain &= run(steps + i, 1, values).step == 0;
      continue;
    }
    ZJ_UNROLL
    for (std::size_t k = 0; k < kCount; ++k) plain &= encode_one(step, values[k], saved[k]);
  }
  return plain;
}

}  // namespace zj::filter
