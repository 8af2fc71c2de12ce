#pragma once

#include <cstdint>

#include "base/portable.hpp"

namespace zj {

/// The values are those of `zj_kind`.
enum class Kind : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  bfloat16,
  complex,
  datetime,
  timedelta,
  fixed_bytes,
  fixed_text,  ///< UTF-32
  raw,
  structured,
  text,   ///< variable-length UTF-8
  bytes,  ///< variable-length
  // The small kinds. An element is one byte, with the value in its low bits.
  float8_e3m4,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  float4_e2m1fn,
  int2,
  int4,
  uint2,
  uint4,
};

ZJ_HOST_DEVICE constexpr bool is_small(Kind kind) { return kind > Kind::bytes; }
ZJ_HOST_DEVICE constexpr bool is_small_integer(Kind kind) { return kind >= Kind::int2; }
ZJ_HOST_DEVICE constexpr bool is_small_float(Kind kind) {
  return is_small(kind) && !is_small_integer(kind);
}

}  // namespace zj
