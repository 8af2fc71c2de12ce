// BloscLZ, which is level 2 of FastLZ's block format.
#pragma once

#include <cstdint>

#include "decode/tokens.hpp"

namespace zj::decode {

struct Blosclz {
  using Memory = TokenDecoder<Blosclz>::Memory;

  template <bool kGuess>
  ZJ_TEAM static Token parse(Input input, std::uint32_t at) {
    constexpr std::uint32_t kFar = 8191;
    // The first token is of literals, and its upper bits name the format's level.
    const std::uint32_t length = at == 0 ? 0 : input.data[at] >> 5U;
    const std::uint32_t field = input.data[at++] & 31U;
    if (length == 0) {
      if (field >= input.size - at) return {};
      return {.next = at + field + 1, .literals_at = at, .literals = field + 1};
    }
    Token token{.match = length + 2};
    if (length == 7 && !extend_length<kGuess>(input, at, token.match)) return {};
    if (at + 1 >= input.size) return {};
    token.distance = (field << 8U) | input.data[at++];
    if (token.distance == kFar) {
      if (at + 2 > input.size) return {};
      token.distance += load_be<std::uint16_t>(input.data + at);
      at += 2;
    }
    ++token.distance;
    if (at == input.size) token.match = 0;  // c-blosc ends its streams in literals, and drops this
    token.next = at;
    return token;
  }

  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, Output& output,
                               Scratch /*scratch*/) {
    return TokenDecoder<Blosclz>::decode(team, memory, input, 0, output);
  }
};

}  // namespace zj::decode
