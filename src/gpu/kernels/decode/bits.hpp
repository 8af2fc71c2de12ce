// Wide loads that stay inside an input. What lies outside it reads as zeros.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/stream.hpp"
#include "gpu/kernels/decode/team.hpp"

namespace zj::decode {

struct alignas(16) Quad {
  std::uint32_t words[4];
};

ZJ_TEAM std::uint32_t misalignment(const std::uint8_t* at, std::uint32_t alignment) {
  return reinterpret_cast<std::uintptr_t>(at) % alignment;
}

ZJ_TEAM bool holds(Input input, std::int32_t at, std::int32_t length) {
  return at >= 0 && at + length <= static_cast<std::int32_t>(input.size);
}

ZJ_TEAM std::uint32_t edge_word(Input input, std::int32_t at) {
  std::uint32_t word = 0;
  ZJ_NO_UNROLL
  for (std::int32_t i = at + 3; i >= at; --i) {
    word = (word << 8U) | (holds(input, i, 1) ? input.data[i] : 0);
  }
  return word;
}

/// The 16 bytes at an offset whose address is a multiple of 16.
ZJ_TEAM Quad quad_at(Input input, std::int32_t at) {
  if (holds(input, at, 16)) return load<Quad>(input.data + at);
  if (at <= -16 || !holds(input, most(at, 0), 1)) return {};
  return {edge_word(input, at), edge_word(input, at + 4), edge_word(input, at + 8),
          edge_word(input, at + 12)};
}

/// The 64 bits from bit `position` on, which may be negative. Bits count from the low end of a
/// byte.
ZJ_TEAM std::uint64_t bits_at(Input input, std::int32_t position) {
  const auto skew = static_cast<std::int32_t>(misalignment(input.data, 4));
  position += 8 * skew;
  const std::int32_t at = (4 * (position >> 5)) - skew;
  std::uint32_t words[3];
  if (holds(input, at, 12)) {
    for (int i = 0; i < 3; ++i) words[i] = load<std::uint32_t>(input.data + at + (4 * i));
  } else {
    for (int i = 0; i < 3; ++i) words[i] = edge_word(input, at + (4 * i));
  }
  return (std::uint64_t{shift_down(words[2], words[1], position)} << 32U) |
         shift_down(words[1], words[0], position);
}

ZJ_TEAM std::uint32_t low_bits(std::uint64_t bits, std::uint32_t count) {
  return static_cast<std::uint32_t>(bits) & ((1U << count) - 1);
}

/// Reads bits upwards, and loads only when it has few left.
class BitReader {
 public:
  ZJ_TEAM BitReader(Input input, std::int32_t position, std::int32_t widest = 16)
      : input_(input), widest_(widest), position_(position), refill_at_(position) {}

  /// At least `widest` of them are valid.
  ZJ_TEAM std::uint32_t peek() {
    if (position_ >= refill_at_) {
      window_ = bits_at(input_, position_);
      refill_at_ = position_ + 64 - widest_;
    }
    return window_;
  }

  /// No more than a `peek` has just made valid.
  ZJ_TEAM void skip(std::uint32_t count) {
    window_ >>= count;
    position_ += count;
  }

  ZJ_TEAM std::uint32_t take(std::uint32_t count) {
    const std::uint32_t value = low_bits(peek(), count);
    skip(count);
    return value;
  }

  [[nodiscard]] ZJ_TEAM std::int32_t position() const { return position_; }

 private:
  Input input_;
  std::int32_t widest_;
  std::uint64_t window_ = 0;
  std::int32_t position_;
  std::int32_t refill_at_;
};

}  // namespace zj::decode
