// Checksums of decoded streams, in pieces that a group of threads can share. nvCOMP checks none.
#pragma once

#include <cstdint>

#include "base/portable.hpp"

namespace zj {

inline constexpr std::uint32_t kCheckThreads = 256;

// ---- Adler-32 (RFC 1950): the sum of the bytes, and their sum weighted by distance from the end.

inline constexpr std::uint32_t kAdlerModulus = 65521;

struct AdlerSums {
  std::uint32_t plain;
  std::uint32_t weighted;
};

/// Add these up over all threads. `size` is below 2^31.
ZJ_HOST_DEVICE inline AdlerSums adler32_part(const std::uint8_t* data, std::uint64_t size,
                                             std::uint32_t thread) {
  std::uint64_t plain = 0;
  std::uint64_t weighted = 0;
  for (std::uint64_t i = thread; i < size; i += kCheckThreads) {
    plain += data[i];
    weighted += (size - i) * data[i];
  }
  return {.plain = static_cast<std::uint32_t>(plain % kAdlerModulus),
          .weighted = static_cast<std::uint32_t>(weighted % kAdlerModulus)};
}

ZJ_HOST_DEVICE inline std::uint32_t adler32_finish(AdlerSums sums, std::uint64_t size) {
  return static_cast<std::uint32_t>((sums.weighted + size) % kAdlerModulus) << 16U |
         (sums.plain + 1) % kAdlerModulus;
}

// ---- CRC-32 (RFC 1952). Polynomials are reflected: the top bit is the constant term.

ZJ_HOST_DEVICE inline std::uint32_t crc32_times_x(std::uint32_t value) {
  return (value >> 1U) ^ ((value & 1U) != 0 ? 0xEDB88320U : 0);
}

ZJ_HOST_DEVICE inline std::uint32_t crc32_table_entry(std::uint32_t byte) {
  for (int bit = 0; bit < 8; ++bit) byte = crc32_times_x(byte);
  return byte;
}

ZJ_HOST_DEVICE inline std::uint32_t crc32_multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1U, b = crc32_times_x(b)) product ^= (a >> 31U) != 0 ? b : 0;
  return product;
}

/// The CRC is the complement of the XOR of these over all threads. Each thread takes one slice, and
/// advances its remainder past the bytes that follow.
ZJ_HOST_DEVICE inline std::uint32_t crc32_part(const std::uint8_t* data, std::uint64_t size,
                                               const std::uint32_t* table, std::uint32_t thread) {
  const std::uint64_t last = size * (thread + 1) / kCheckThreads;
  std::uint32_t crc = thread == 0 ? ~0U : 0;
  for (std::uint64_t i = size * thread / kCheckThreads; i < last; ++i) {
    crc = table[(crc ^ data[i]) & 0xFFU] ^ (crc >> 8U);
  }
  std::uint32_t power = 1U << 23U;  // x^8
  for (std::uint64_t rest = size - last; rest != 0; rest >>= 1U) {
    if ((rest & 1U) != 0) crc = crc32_multiply(power, crc);
    power = crc32_multiply(power, power);
  }
  return crc;
}

// ---- XXH64 with seed 0, whose low half ends a zstd frame. Its four lanes are all that can run
// side by side.

namespace xxh64 {

inline constexpr std::uint64_t kPrime1 = 0x9E3779B185EBCA87U;
inline constexpr std::uint64_t kPrime2 = 0xC2B2AE3D27D4EB4FU;
inline constexpr std::uint64_t kPrime3 = 0x165667B19E3779F9U;
inline constexpr std::uint64_t kPrime4 = 0x85EBCA77C2B2AE63U;
inline constexpr std::uint64_t kPrime5 = 0x27D4EB2F165667C5U;
inline constexpr std::uint32_t kLanes = 4;
inline constexpr std::uint64_t kStripe = 32;

ZJ_HOST_DEVICE inline std::uint64_t rotate(std::uint64_t value, unsigned bits) {
  return (value << bits) | (value >> (64 - bits));
}

ZJ_HOST_DEVICE inline std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
  return rotate(state + (word * kPrime2), 31) * kPrime1;
}

ZJ_HOST_DEVICE inline std::uint64_t start(std::uint32_t lane) {
  if (lane < 2) return lane == 0 ? kPrime1 + kPrime2 : kPrime2;
  return lane == 2 ? 0 : 0 - kPrime1;
}

/// `lanes` have mixed in every whole stripe of `data`.
ZJ_HOST_DEVICE inline std::uint32_t finish(const std::uint64_t* lanes, const std::uint8_t* data,
                                           std::uint64_t size) {
  std::uint64_t hash = kPrime5;
  if (size >= kStripe) {
    hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (std::uint32_t i = 0; i < kLanes; ++i)
      hash = ((hash ^ mix(0, lanes[i])) * kPrime1) + kPrime4;
  }
  hash += size;
  std::uint64_t at = size / kStripe * kStripe;
  for (; size - at >= 8; at += 8) {
    hash = (rotate(hash ^ mix(0, load_le<std::uint64_t>(data + at)), 27) * kPrime1) + kPrime4;
  }
  if (size - at >= 4) {
    hash = (rotate(hash ^ (load_le<std::uint32_t>(data + at) * kPrime1), 23) * kPrime2) + kPrime3;
    at += 4;
  }
  for (; at < size; ++at) hash = rotate(hash ^ (data[at] * kPrime5), 11) * kPrime1;
  hash = (hash ^ (hash >> 33U)) * kPrime2;
  hash = (hash ^ (hash >> 29U)) * kPrime3;
  return static_cast<std::uint32_t>(hash ^ (hash >> 32U));
}

}  // namespace xxh64
}  // namespace zj
