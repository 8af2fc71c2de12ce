#pragma once

#include <cstdint>

#include "decode/team.hpp"

namespace zj::decode {

/// The symbols of a canonical prefix code, grouped by rank: by their codes' lengths or weights.
template <class Symbol, std::uint32_t kRanks, std::uint32_t kSymbols>
struct Ranks {
  std::uint16_t counts[kRanks];
  Symbol symbols[kRanks][kSymbols + 4];  // padded, so that ranks start in different banks

  /// Fills one group, given the rank of each symbol.
  ZJ_TEAM void collect(std::uint32_t rank, const std::uint8_t* ranks, std::uint32_t size) {
    std::uint32_t count = 0;
    for (std::uint32_t symbol = 0; symbol < size; ++symbol) {
      if (ranks[symbol] == rank) symbols[rank][count++] = symbol;
    }
    counts[rank] = count;
  }
};

}  // namespace zj::decode
