#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace zj {

/// Seeded bytes below `limit`. With 256 they do not compress, and with 1 they are all zero.
inline std::vector<std::uint8_t> sample_bytes(std::size_t size, unsigned limit) {
  std::minstd_rand random(size + 1);
  std::vector<std::uint8_t> bytes(size);
  for (auto& byte : bytes) byte = (random() >> 8U) % limit;
  return bytes;
}

}  // namespace zj
