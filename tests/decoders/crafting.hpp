// What the writers of crafted streams share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "samples.hpp"

namespace zj::test {

using Numbers = std::vector<std::uint32_t>;

inline void append(Data& to, const Data& more) { to.insert(to.end(), more.begin(), more.end()); }

/// Little-endian.
inline void append(Data& to, std::uint64_t number, std::size_t width) {
  for (std::size_t i = 0; i < width; ++i) to.push_back(number >> (8 * i));
}

inline Data noise(std::size_t size, std::mt19937& random) {
  Data bytes(size);
  std::ranges::generate(bytes, std::ref(random));
  return bytes;
}

struct BitField {
  std::uint32_t value;
  std::uint32_t bits;
};

/// Fills bytes from their low ends.
class BitWriter {
 public:
  void put(BitField field) {
    for (std::uint32_t i = 0; i < field.bits; ++i, ++size_) {
      if (size_ % 8 == 0) bytes_.push_back(0);
      bytes_.back() |= ((field.value >> i) & 1U) << (size_ % 8);
    }
  }
  void align() { size_ = 8 * bytes_.size(); }
  [[nodiscard]] const Data& bytes() const { return bytes_; }

 private:
  Data bytes_;
  std::size_t size_ = 0;
};

/// `count` different numbers below `limit`.
inline Numbers distinct(std::size_t count, std::size_t limit, std::mt19937& random) {
  Numbers all(limit);
  std::iota(all.begin(), all.end(), 0);
  std::ranges::shuffle(all, random);
  all.resize(count);
  return all;
}

/// By symbol, the lengths of a complete prefix code for `symbols`: even, lopsided or in between.
/// The first symbols get the shortest codes, and a lone one gets one bit.
inline Numbers any_code(const Numbers& symbols, std::size_t alphabet, std::uint32_t longest,
                        std::mt19937& random) {
  Numbers leaves{1, 1};
  for (const auto shape = random() % 3; leaves.size() < symbols.size();) {
    const std::size_t open = std::ranges::lower_bound(leaves, longest) - leaves.begin();
    leaves.push_back(++leaves[shape == 0 ? 0 : shape == 1 ? open - 1 : random() % open]);
    std::ranges::sort(leaves);
  }
  Numbers lengths(alphabet);
  for (std::size_t i = 0; i < symbols.size(); ++i) lengths[symbols[i]] = leaves[i];
  return lengths;
}

}  // namespace zj::test
