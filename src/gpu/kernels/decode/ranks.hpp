#pragma once

#include <cstdint>

#include "gpu/kernels/decode/team.hpp"

namespace zj::decode {

/// The symbols of a canonical prefix code, grouped by rank: by their codes' lengths or weights.
template <class Symbol, std::uint32_t kRanks, std::uint32_t kSymbols>
struct Ranks {
  std::uint16_t counts[kRanks];
  Symbol symbols[kRanks][kSymbols + 4];  // padded, so that ranks start in different banks

  /// Fills one group other than the first, given the rank of each symbol.
  ZJ_TEAM void collect(std::uint32_t rank, const std::uint8_t* ranks, std::uint32_t size) {
    constexpr std::uint32_t kTogether = 8;
    std::uint32_t count = 0;
    for (std::uint32_t first = 0; first < size; first += kTogether) {
      std::uint32_t found[kTogether];  // read before any is written, so that the reads overlap
      for (std::uint32_t i = 0; i < kTogether; ++i)
        found[i] = first + i < size ? ranks[first + i] : 0;
      for (std::uint32_t i = 0; i < kTogether; ++i) {
        if (found[i] == rank) symbols[rank][count++] = first + i;
      }
    }
    counts[rank] = count;
  }
};

}  // namespace zj::decode
