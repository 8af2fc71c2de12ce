// Helpers that compile for both the host and the GPU.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define ZJ_HOST_DEVICE __host__ __device__
#define ZJ_UNROLL _Pragma("unroll")
#else
#define ZJ_HOST_DEVICE
#define ZJ_UNROLL
#endif

namespace zj {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

/// Reads `size` little-endian bytes at any alignment.
template <class T>
ZJ_HOST_DEVICE constexpr T load_le(const std::uint8_t* at, std::size_t size = sizeof(T)) {
  T value = 0;
  for (std::size_t i = 0; i < size; ++i) value |= static_cast<T>(static_cast<T>(at[i]) << (8 * i));
  return value;
}

/// Writes the low `size` bytes of `value`, little-endian, at any alignment.
template <class T>
ZJ_HOST_DEVICE constexpr void store_le(std::uint8_t* at, T value, std::size_t size = sizeof(T)) {
  for (std::size_t i = 0; i < size; ++i) at[i] = static_cast<std::uint8_t>(value >> (8 * i));
}

/// Reads a big-endian integer at any alignment.
template <class T>
ZJ_HOST_DEVICE constexpr T load_be(const std::uint8_t* at) {
  T value = 0;
  for (std::size_t i = 0; i < sizeof(T); ++i) value = static_cast<T>(value << 8U) | at[i];
  return value;
}

/// For `a` >= 0 and `b` > 0; cannot overflow.
template <class T>
ZJ_HOST_DEVICE constexpr T ceil_div(T a, T b) {
  return (a / b) + (a % b != 0 ? 1 : 0);
}

template <class T>
ZJ_HOST_DEVICE constexpr T round_up(T a, T multiple) {
  return ceil_div(a, multiple) * multiple;
}

}  // namespace zj
