// Wide loads that stay inside an input. What lies outside it reads as zeros.
#pragma once

#include <cstdint>

#include "decode/stream.hpp"
#include "decode/team.hpp"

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
  for (std::int32_t i = most(at, 0); i < least<std::int32_t>(at + 4, input.size); ++i) {
    word |= std::uint32_t{input.data[i]} << (8 * (i - at));
  }
  return word;
}

/// The 16 bytes at an offset whose address is a multiple of 16.
ZJ_TEAM Quad quad_at(Input input, std::int32_t at) {
  if (holds(input, at, 16)) return load<Quad>(input.data + at);
  return {edge_word(input, at), edge_word(input, at + 4), edge_word(input, at + 8),
          edge_word(input, at + 12)};
}

/// The 64 bits from bit `position` on, which may be negative. Bits count from the low end of a byte.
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

}  // namespace zj::decode
