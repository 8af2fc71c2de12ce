// Snappy's raw format, without the framing of its streams.
#pragma once

#include <cstdint>

#include "decode/tokens.hpp"

namespace zj::decode {

struct Snappy {
  using Memory = TokenDecoder<Snappy>::Memory;

  template <bool kGuess>
  ZJ_TEAM static Token parse(Input input, std::uint32_t at) {
    const std::uint32_t kind = input.data[at] & 3U;
    const std::uint32_t field = input.data[at++] >> 2U;
    // The tag is followed by a distance, or by the length of many literals.
    const std::uint32_t width = kind != 0 ? 1U << (kind - 1) : most(field, 59U) - 59;
    if (at + width > input.size) return {};
    const auto number = load_le<std::uint32_t>(input.data + at, width);
    at += width;
    if (kind == 1) {
      return {.next = at, .match = 4 + (field & 7U), .distance = ((field >> 3U) << 8U) | number};
    }
    if (kind != 0) return {.next = at, .match = field + 1, .distance = number};
    const std::uint32_t last = width != 0 ? number : field;
    if (last >= input.size - at) return {};
    return {.next = at + last + 1, .literals_at = at, .literals = last + 1};
  }

  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, Output& output,
                               Scratch /*scratch*/) {
    std::uint64_t size = 0;
    std::uint32_t at = 0;
    for (bool more = true; more; ++at) {
      if (at == least(input.size, 5U)) return Status::malformed;
      size |= std::uint64_t{input.data[at] & 0x7FU} << (7 * at);
      more = input.data[at] >= 0x80;
    }
    const Status status = TokenDecoder<Snappy>::decode(team, memory, input, at, output);
    return status == Status::ok && output.size != size ? Status::malformed : status;
  }
};

}  // namespace zj::decode
