// BloscLZ, which is level 2 of FastLZ's block format.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/tokens.hpp"

namespace zj::decode {

struct Blosclz {
  using Memory = TokenDecoder<Blosclz>::Memory;

  ZJ_TEAM static Token parse(auto& cursor) {
    constexpr std::uint32_t kFar = 8191;
    // The first token is of literals, and its upper bits name the format's level.
    const bool first = cursor.at_start();
    const std::uint32_t control = cursor.number(1);
    const std::uint32_t length = first ? 0 : control / 32;
    Token token{.literals = length == 0 ? (control % 32) + 1 : 0};
    token.literals_at = cursor.skip(token.literals);
    if (length == 0) return token;
    token.match = length + 2 + cursor.extension(length == 7);
    const std::uint32_t near = (256 * (control % 32)) + cursor.number(1);
    cursor.require(!cursor.at_end());
    const std::uint32_t far = cursor.number(near == kFar ? 2 : 0);  // big-endian
    token.distance = 1 + near + (256 * (far % 256)) + (far / 256);
    if (cursor.at_end()) token.match = 0;  // c-blosc ends its streams in literals, and drops this
    return token;
  }

  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, Output& output,
                               Scratch /*scratch*/) {
    return TokenDecoder<Blosclz>::decode(team, memory, input, 0, output);
  }
};

}  // namespace zj::decode
