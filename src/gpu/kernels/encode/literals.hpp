// Copies the literals between matches to their places, however unequal the runs are.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {

/// The literals before a match, and the bytes that a format leaves free around them.
struct LiteralRun {
  std::uint32_t from = 0;
  std::uint32_t size = 0;
  std::uint32_t room_before = 0;
  std::uint32_t room_after = 0;

  ZJ_TEAM static LiteralRun before(const Block& block, std::uint32_t match) {
    const std::uint32_t from = block.literals_before(match);
    return {.from = from, .size = block.match(match).start - from};
  }
};

/// A thread copies the ends of its run. The aligned quads between them are shared out to all.
class LiteralCopier {
 public:
  struct Memory {
    std::uint32_t first_quads[kThreads];
    std::uint32_t froms[kThreads];
    std::uint32_t tos[kThreads];
    std::uint32_t quads[kThreads];
  };

  /// Lays out `describe(i)` for each match and for the end of the block, one after another.
  /// `fill(i, run, at)` writes the room around literals that start `at`. Returns the size of all.
  ZJ_TEAM static std::uint32_t copy(Team& team, Memory& memory, const Block& block,
                                    std::uint8_t* output, auto describe, auto fill) {
    const Window window = block.window();
    std::uint32_t size = 0;
    for (std::uint32_t first = 0; first <= block.match_count; first += kThreads) {
      Own<LiteralRun> runs;
      Own<Sum> before;
      const Sum all = team.scan(before, [&](std::uint32_t thread) {
        const LiteralRun run = runs[thread] =
            first + thread <= block.match_count ? describe(first + thread) : LiteralRun{};
        return Sum{.bytes = run.room_before + run.size + run.room_after, .quads = run.size / 16};
      });
      team.each([&](std::uint32_t thread) {
        const LiteralRun run = runs[thread];
        const std::uint32_t to = size + before[thread].bytes + run.room_before;
        const std::uint32_t head =
            run.size < 16 ? run.size : (0 - misalignment(output, 16) - to) % 16;
        const std::uint32_t tail = (run.size - head) % 16;
        copy_few(output + to, window, run.from, head);
        copy_few(output + to + run.size - tail, window, run.from + run.size - tail, tail);
        if (first + thread <= block.match_count) fill(first + thread, run, output + to);
        memory.first_quads[thread] = before[thread].quads;
        memory.froms[thread] = run.from + head;
        memory.tos[thread] = to + head;
        memory.quads[thread] = (run.size - head) / 16;
      });
      const std::uint32_t count = least(block.match_count + 1 - first, kThreads);
      team.each([&](std::uint32_t thread) {
        for (std::uint32_t quad = thread; quad < all.quads; quad += kThreads) {
          const std::uint32_t run = decode::last_at_most(
              quad, count, [&](std::uint32_t i) { return memory.first_quads[i]; });
          const std::uint32_t index = quad - memory.first_quads[run];
          if (index >= memory.quads[run]) continue;
          store(output + memory.tos[run] + (16 * index),
                as_quad(window.words_at<2>(memory.froms[run] + (16 * index))));
        }
      });
      size += all.bytes;
    }
    return size;
  }

 private:
  struct Sum {
    std::uint32_t bytes = 0;
    /// Alignment may leave a run one fewer.
    std::uint32_t quads = 0;

    ZJ_TEAM Sum operator+(const Sum& later) const {
      return {.bytes = bytes + later.bytes, .quads = quads + later.quads};
    }
  };

  /// Fewer than 16.
  ZJ_TEAM static void copy_few(std::uint8_t* to, Window window, std::uint32_t from,
                               std::uint32_t size) {
    if (size == 0) return;
    const Words<2> bytes = window.words_at<2>(from);
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < 15; ++i) {
      if (i < size) to[i] = bytes.byte(i);
    }
  }
};

}  // namespace zj::encode
