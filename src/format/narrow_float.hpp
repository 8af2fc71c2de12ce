// The 16-bit floating-point formats, to and from double.
#pragma once

#include <cstdint>

namespace zj {

/// The value is the number of fraction bits.
enum class NarrowFloat : std::uint8_t { bfloat16 = 7, float16 = 10 };

/// Rounds once, to nearest even. A NaN keeps its sign and the top of its payload.
std::uint16_t narrow(double value, NarrowFloat format);

/// Exact.
double widen(std::uint16_t bits, NarrowFloat format);

}  // namespace zj
