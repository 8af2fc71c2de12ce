// One LZ4 block for each stream, however many of our blocks that has.
//
// A run of literals may cross blocks, and the length before it grows with it. So one pass measures
// each block, and in the next each team works out from the others where its bytes belong.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/copy.hpp"
#include "gpu/kernels/encode/literals.hpp"

namespace zj::encode::lz4 {

inline constexpr std::uint32_t kShortestMatch = 4;

/// The bytes that a length takes outside the token.
ZJ_TEAM std::uint32_t extra_bytes(std::uint32_t length) { return (length + 240) / 255; }

/// With its token.
ZJ_TEAM std::uint32_t size_of_literals(std::uint32_t count) {
  return 1 + extra_bytes(count) + count;
}
ZJ_TEAM std::uint32_t size_of_match(Match match) {
  return match.length == 0 ? 0 : 2 + extra_bytes(match.length - kShortestMatch);
}

/// What consecutive blocks make.
struct Extent {
  /// The literals before the first match: all, if there is none.
  std::uint32_t head = 0;
  /// The output from the first match to the last.
  std::uint32_t body = 0;
  /// The literals behind the last match.
  std::uint32_t tail = 0;

  ZJ_TEAM static Extent of(const Block& block) {
    if (block.match_count == 0) return {.head = block.size};
    return {.head = block.match(0).start,
            .body = block.coded_size,
            .tail = block.size - block.literals_before(block.match_count)};
  }

  ZJ_TEAM Extent operator+(const Extent& later) const {
    if (body == 0) return {.head = head + later.head, .body = later.body, .tail = later.tail};
    if (later.body == 0) return {.head = head, .body = body, .tail = tail + later.head};
    return {.head = head,
            .body = body + size_of_literals(tail + later.head) + later.body,
            .tail = later.tail};
  }
};

struct Measure {
  using Memory = NoMemory;
  static constexpr const char* kName = "measure";

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const EncodeBatch& /*batch*/,
                          const Block& block, Block& row) {
    if (block.stream_size <= kBlockSize) return;
    Own<std::uint32_t> before;
    const std::uint32_t body = team.scan(before, [&](std::uint32_t thread) {
      std::uint32_t size = 0;
      for (std::uint32_t i = thread; i < block.match_count; i += kThreads) {
        size += size_of_match(block.match(i));
        if (i > 0) size += size_of_literals(LiteralRun::before(block, i).size);
      }
      return size;
    });
    serially(team, [&] { row.coded_size = body; });
  }
};

/// A team writes its own literals, and the tokens of its matches. The last writes the last token.
struct Write {
  using Memory = LiteralCopier::Memory;
  static constexpr const char* kName = "write";

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    const auto extent_of = [](const Block& other) { return Extent::of(other); };
    const std::uint32_t index = block.position / kBlockSize;
    const auto before = sum_blocks<Extent>(team, &row - index, index, extent_of);
    const auto after = sum_blocks<Extent>(
        team, &row + 1, Block::count_of(block.stream_size) - index - 1, extent_of);
    const std::uint32_t start = before.body == 0 ? 0 : size_of_literals(before.head) + before.body;
    std::uint8_t* output = in_global_memory(batch.table.outputs[block.stream]) + start;
    const auto earlier_of = [&](std::uint32_t i) {
      return i > 0 ? 0 : before.body == 0 ? before.head : before.tail;
    };
    const auto has_token = [&](std::uint32_t i) {
      return i < block.match_count || block.is_last();
    };

    // The first length may count the literals of thousands of blocks.
    const std::uint32_t first_bytes = extra_bytes(earlier_of(0) + block.match(0).start);
    if (has_token(0) && first_bytes > 1) decode::fill_bytes(team, output + 1, 255, first_bytes - 1);

    const auto describe = [&](std::uint32_t i) {
      LiteralRun run = LiteralRun::before(block, i);
      const std::uint32_t later = i == block.match_count ? after.head : 0;
      run.room_before = 1 + extra_bytes(earlier_of(i) + run.size + later) + earlier_of(i);
      run.room_after = size_of_match(block.match(i));
      return run;
    };
    const auto fill = [&](std::uint32_t i, LiteralRun run, std::uint8_t* at) {
      if (!has_token(i)) return;
      const Match match = block.match(i);
      const std::uint32_t literals = earlier_of(i) + run.size;
      const std::uint32_t length = most(match.length, kShortestMatch) - kShortestMatch;
      std::uint8_t* token = at - run.room_before;
      *token = (least(literals, 15U) << 4U) | least(length, 15U);
      write_length(token + 1, literals, i == 0);
      if (match.length == 0) return;
      store_le(at + run.size, match.distance, 2);
      write_length(at + run.size + 2, length, false);
    };
    const std::uint32_t size = LiteralCopier::copy(team, memory, block, output, describe, fill);
    if (block.is_last()) serially(team, [&] { report(batch, block, start + size); });
  }

 private:
  ZJ_TEAM static void write_length(std::uint8_t* at, std::uint32_t length, bool only_last) {
    const std::uint32_t bytes = extra_bytes(length);
    if (bytes == 0) return;
    for (std::uint32_t i = 0; i + 1 < bytes && !only_last; ++i) at[i] = 255;
    at[bytes - 1] = (length - 15) % 255;
  }
};

struct Format {
  static constexpr std::uint32_t kShortest = kShortestMatch;
  static constexpr std::uint32_t kFarthest = 65535;
  static constexpr std::uint32_t kRemembered = 64 * kKiB;
  static constexpr std::uint32_t kLinksPerThread = 8;
  static constexpr std::uint32_t kLastLiterals = 5;
  static constexpr std::uint32_t kLastStart = 12;
  static constexpr bool kCodesEntropy = false;
  static constexpr bool kRepeats = false;

  using Code = Measure;
  using Write = lz4::Write;

  ZJ_TEAM static std::uint32_t hashed_bytes(std::uint32_t /*percent*/, const Options& /*options*/) {
    return 5;
  }
  ZJ_TEAM static std::uint32_t longest(std::uint32_t /*distance*/) { return kBlockSize; }
  ZJ_TEAM static std::int32_t gain(std::int32_t length, std::int32_t /*distance_bits*/) {
    return 8 * (length - 3);
  }
};

}  // namespace zj::encode::lz4
