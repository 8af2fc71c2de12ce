// Zstandard's two entropy codes, with tables that are drawn by lot (RFC 8878, section 4).
#pragma once

#include "crafting.hpp"

namespace zj::test {

class FseTable {
 public:
  /// In 2^log parts, where -1 is "less than one".
  FseTable(std::vector<int> shares, std::uint32_t log);
  /// One that has at least `symbols`, and two or more in all.
  static FseTable any(const Numbers& symbols, std::uint32_t largest_log, std::mt19937& random);

  [[nodiscard]] bool has(std::uint32_t symbol) const {
    return symbol < shares_.size() && shares_[symbol] != 0;
  }
  [[nodiscard]] Data description() const;
  /// The state of a symbol that nothing follows, which reads the most bits.
  [[nodiscard]] BitField last_state(std::uint32_t symbol) const {
    return {states_[symbol][0], log_};
  }
  /// Moves `state` back to one of `symbol`, and returns the bits that lead on from there.
  BitField step_back(BitField& state, std::uint32_t symbol) const;

 private:
  std::vector<int> shares_;
  std::uint32_t log_;
  std::vector<Numbers> states_;
};

class HuffmanTree {
 public:
  explicit HuffmanTree(std::mt19937& random);

  /// Empty if it would be too long.
  [[nodiscard]] Data description(std::mt19937& random) const;
  /// One stream of `count` literals, or a jump table and four.
  [[nodiscard]] Data literals(std::size_t count, bool four, std::mt19937& random) const;

 private:
  Numbers symbols_;
  Numbers weights_;
  std::vector<BitField> codes_;
};

}  // namespace zj::test
