// Snappy's raw format, without the framing of its streams.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/tokens.hpp"

namespace zj::decode {

struct Snappy {
  using Memory = TokenDecoder<Snappy>::Memory;

  ZJ_TEAM static Token parse(auto& cursor) {
    const std::uint32_t tag = cursor.number(1);
    const std::uint32_t kind = tag % 4;
    const std::uint32_t field = tag / 4;
    // The tag is followed by a distance, or by the length of many literals.
    const std::uint32_t width = kind != 0 ? 1U << (kind - 1) : most(field, 59U) - 59;
    const std::uint32_t number = cursor.number(width);
    Token token{
        .literals = kind != 0 ? 0 : 1 + (width != 0 ? least(number, kLargestStream) : field),
        .match = kind == 0   ? 0
                 : kind == 1 ? 4 + (field % 8)
                             : field + 1,
        .distance = kind == 1 ? (256 * (field / 8)) + number : number};
    token.literals_at = cursor.skip(token.literals);
    return token;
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
