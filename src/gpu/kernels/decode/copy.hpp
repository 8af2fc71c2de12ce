// Moving long stretches of bytes with wide accesses.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"

namespace zj::decode {

ZJ_TEAM void fill_bytes(Team& team, std::uint8_t* to, std::uint8_t byte, std::uint32_t size) {
  const std::uint32_t head = least(size, 15 - misalignment(to + 15, 16));
  const std::uint32_t tail = (size - head) % 16;
  const std::uint32_t word = 0x01010101U * byte;
  team.each([&](std::uint32_t thread) {
    if (thread < head) to[thread] = byte;
    if (thread < tail) to[size - 1 - thread] = byte;
    for (std::uint32_t at = head + (16 * thread); at < size - tail; at += 16 * kThreads) {
      store(to + at, Quad{word, word, word, word});
    }
  });
}

/// The ranges may overlap if `from` is the later.
ZJ_TEAM void copy_bytes(Team& team, std::uint8_t* to, const std::uint8_t* from,
                        std::uint32_t size) {
  constexpr std::uint32_t kDepth = 2;
  constexpr std::uint32_t kWord = 4;
  struct Quads {
    Quad quads[kDepth];
  };
  // The edges go by bytes. They are wide enough that the aligned words between are all inside.
  const std::uint32_t head = least(size, kWord + 15 - misalignment(to + kWord + 15, 16));
  const std::uint32_t quads = size - head > kWord ? (size - head - kWord) / 16 : 0;
  const std::uint32_t edges = size - (16 * quads);
  const auto edge_of = [&](std::uint32_t thread) {
    return thread + (thread < head ? 0 : 16 * quads);
  };
  Own<std::uint8_t> edge;
  team.each([&](std::uint32_t thread) {
    if (thread < edges) edge[thread] = from[edge_of(thread)];
  });
  if (to == from) return;
  const std::uint32_t skew = misalignment(from + head, kWord);
  for (std::uint32_t first = 0; first < quads; first += kDepth * kThreads) {
    Own<Quads> held;
    team.each([&](std::uint32_t thread) {
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kDepth; ++k) {
        const std::uint32_t quad = least(first + thread + (k * kThreads), quads - 1);
        const std::uint8_t* at = from + (head - skew) + (16 * quad);
        std::uint32_t words[5];
        for (std::uint32_t i = 0; i < 5; ++i) words[i] = load<std::uint32_t>(at + (kWord * i));
        for (std::uint32_t i = 0; i < 4; ++i) {
          held[thread].quads[k].words[i] = shift_down(words[i + 1], words[i], 8 * skew);
        }
      }
    });
    team.apart([&](std::uint32_t thread) {
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kDepth; ++k) {
        const std::uint32_t quad = first + thread + (k * kThreads);
        if (quad < quads) store(to + head + (16 * quad), held[thread].quads[k]);
      }
    });
  }
  team.each([&](std::uint32_t thread) {
    if (thread < edges) to[edge_of(thread)] = edge[thread];
  });
}

}  // namespace zj::decode
