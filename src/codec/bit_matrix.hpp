// The heart of a bit shuffle, for the host and the GPU.
#pragma once

#include <cstdint>

#include "base/portable.hpp"

namespace zj {

/// Exchanges bit 8i + j with bit 8j + i.
ZJ_HOST_DEVICE inline std::uint64_t transpose_bits(std::uint64_t bits) {
  const auto exchange = [&bits](unsigned distance, std::uint64_t mask) {
    const std::uint64_t differing = (bits ^ (bits >> distance)) & mask;
    bits ^= differing | (differing << distance);
  };
  exchange(7, 0x00AA00AA00AA00AAU);
  exchange(14, 0x0000CCCC0000CCCCU);
  exchange(28, 0x00000000F0F0F0F0U);
  return bits;
}

}  // namespace zj
