// The LZ4 block format.
#pragma once

#include <cstdint>

#include "decode/tokens.hpp"

namespace zj::decode {

struct Lz4 {
  using Memory = TokenDecoder<Lz4>::Memory;

  template <bool kGuess>
  ZJ_TEAM static Token parse(Input input, std::uint32_t at) {
    constexpr std::uint32_t kShortestMatch = 4;
    const std::uint32_t lengths = input.data[at++];
    Token token{.literals = lengths >> 4U};
    if (token.literals == 15 && !extend_length<kGuess>(input, at, token.literals)) return {};
    token.literals_at = at;
    at += token.literals;
    if (at != input.size) {  // the last token has no match, and every other has one
      if (at + 2 > input.size) return {};
      token.distance = load_le<std::uint32_t>(input.data + at, 2);
      token.match = kShortestMatch + (lengths & 15U);
      at += 2;
      if ((lengths & 15U) == 15 && !extend_length<kGuess>(input, at, token.match)) return {};
      if (at == input.size) return {};
    }
    token.next = at;
    return token;
  }

  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, Output& output,
                               Scratch /*scratch*/) {
    if (input.size == 0) return Status::malformed;
    return TokenDecoder<Lz4>::decode(team, memory, input, 0, output);
  }
};

}  // namespace zj::decode
