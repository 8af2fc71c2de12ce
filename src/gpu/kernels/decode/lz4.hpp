// The LZ4 block format.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/tokens.hpp"

namespace zj::decode {

struct Lz4 {
  using Memory = TokenDecoder<Lz4>::Memory;

  ZJ_TEAM static Token parse(auto& cursor) {
    constexpr std::uint32_t kShortestMatch = 4;
    const std::uint32_t lengths = cursor.number(1);
    Token token{.literals = (lengths / 16) + cursor.extension(lengths / 16 == 15)};
    token.literals_at = cursor.skip(token.literals);
    if (cursor.at_end()) return token;  // the last token has no match, and every other has one
    token.distance = cursor.number(2);
    token.match = kShortestMatch + (lengths % 16) + cursor.extension(lengths % 16 == 15);
    cursor.require(!cursor.at_end());
    return token;
  }

  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, Output& output,
                               Scratch /*scratch*/) {
    if (input.size == 0) return Status::malformed;
    return TokenDecoder<Lz4>::decode(team, memory, input, 0, output);
  }
};

}  // namespace zj::decode
