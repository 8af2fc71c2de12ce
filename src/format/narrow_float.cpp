#include "format/narrow_float.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace zj {
namespace {

constexpr int kDoubleFractionBits = 52;
constexpr int kDoubleBias = 1023;
constexpr int kDoubleTopExponent = 2047;
constexpr std::uint64_t kOne = 1;

int top_exponent(int fraction_bits) { return (1 << (15 - fraction_bits)) - 1; }

}  // namespace

std::uint16_t narrow(double value, NarrowFloat format) {
  const int fraction_bits = static_cast<int>(format);
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = (bits >> 48) & 0x8000;
  const std::uint64_t fraction = bits & ((kOne << kDoubleFractionBits) - 1);
  const auto infinity = static_cast<std::uint64_t>(top_exponent(fraction_bits)) << fraction_bits;
  const int dropped = kDoubleFractionBits - fraction_bits;
  if (std::isnan(value)) return sign | infinity | std::max(fraction >> dropped, kOne);

  const int exponent = static_cast<int>((bits >> kDoubleFractionBits) & kDoubleTopExponent) -
                       kDoubleBias + (top_exponent(fraction_bits) / 2);
  const int shift = dropped + std::max(1 - exponent, 0);
  if (shift > kDoubleFractionBits + 1) return sign;
  const std::uint64_t significand = fraction | (kOne << kDoubleFractionBits);
  const std::uint64_t odd = (significand >> shift) & 1;
  const std::uint64_t rounded = (significand + (kOne << (shift - 1)) - 1 + odd) >> shift;
  // The significand's leading bit, and any carry out of it, add to the exponent.
  const auto base = static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << fraction_bits;
  return sign | std::min(base + rounded, infinity);
}

double widen(std::uint16_t bits, NarrowFloat format) {
  const int fraction_bits = static_cast<int>(format);
  const int top = top_exponent(fraction_bits);
  const int exponent = (bits >> fraction_bits) & top;
  const std::uint64_t fraction = bits & ((kOne << fraction_bits) - 1);
  const std::uint64_t sign = static_cast<std::uint64_t>(bits >> 15) << 63;
  if (exponent == 0) {
    const double size = std::ldexp(static_cast<double>(fraction), 1 - (top / 2) - fraction_bits);
    return sign != 0 ? -size : size;
  }
  const std::uint64_t wide_exponent =
      exponent == top ? kDoubleTopExponent : exponent - (top / 2) + kDoubleBias;
  return std::bit_cast<double>(sign | (wide_exponent << kDoubleFractionBits) |
                               (fraction << (kDoubleFractionBits - fraction_bits)));
}

}  // namespace zj
