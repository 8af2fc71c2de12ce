// One Zstandard frame for each stream (RFC 8878). No block inherits a table or a repeated offset.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/literals.hpp"
#include "gpu/kernels/encode/zstd_literals.hpp"
#include "gpu/kernels/encode/zstd_sequences.hpp"

namespace zj::encode::zstd {

/// As libzstd's at its default level.
inline constexpr std::uint32_t kWindowLog = 21;
inline constexpr std::uint32_t kBlockHeader = 3;

/// Behind the literals.
ZJ_TEAM std::uint8_t* coded_bytes(const Block& block) {
  return block.second_half() + round_up(block.size, 16U);
}

/// A coded size that is the block's own means raw bytes, and otherwise 1 means a repeated byte.
struct CodeBlock {
  static constexpr const char* kName = "code";

  struct Memory {
    LiteralCopier::Memory copier;
    LiteralsSection::Memory literals;
    SequencesSection::Memory sequences;
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    const Match first = block.match(0);
    std::uint32_t size = block.size;
    if (first.length == size && first.distance == 1) {
      size = 1;
    } else if (batch.options.effort > 0) {
      size = least(size, code(team, memory, block));
    }
    team.each([](std::uint32_t) {});  // all have their copies of the row by now
    serially(team, [&] { row.coded_size = size; });
  }

 private:
  ZJ_TEAM static std::uint32_t code(Team& team, Memory& memory, const Block& block) {
    Window bytes{.data = block.window().data, .size = block.size};
    if (block.match_count > 0) {
      bytes.data = block.second_half();
      bytes.size = LiteralCopier::copy(
          team, memory.copier, block, block.second_half(),
          [&](std::uint32_t i) { return LiteralRun::before(block, i); },
          [](std::uint32_t, LiteralRun, std::uint8_t*) {});
    }
    LiteralsSection literals(memory.literals, bytes);
    const SequencesSection sequences(memory.sequences, block);
    literals.plan(team);
    sequences.plan(team);
    team.each([&](std::uint32_t thread) {
      // A warp for each, so that they do not take turns.
      if (thread % kWarp == 0 && thread / kWarp < kFields) sequences.build_table(thread / kWarp);
      if (thread == kFields * kWarp) literals.describe_tree();
    });
    if (block.match_count == 0 && !literals.shrinks()) return block.size;
    BitWriter output(coded_bytes(block), block.size + (Block::kSpare / 2));
    literals.write(team, output);
    sequences.write(team, output);
    return output.size();
  }
};

struct WriteBlock {
  using Memory = NoMemory;
  static constexpr const char* kName = "write";

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const EncodeBatch& batch,
                          const Block& block, Block& row) {
    const std::uint32_t total = block.stream_size;
    // A frame that fits the window is a single segment, and has no byte for the window.
    const bool single = total <= 1U << kWindowLog;
    const std::uint32_t size_flag = total < 256 ? 0 : total < 65536 + 256 ? 1 : 2;
    const std::uint32_t size_at = single ? 5 : 6;
    const std::uint32_t index = block.position / kBlockSize;
    const std::uint32_t start =
        size_at + (1U << size_flag) +
        sum_blocks<std::uint32_t>(team, &row - index, index, [](const Block& other) {
          return kBlockHeader + other.coded_size;
        });
    std::uint8_t* output = in_global_memory(batch.table.outputs[block.stream]);
    const std::uint32_t type = block.coded_size == block.size ? 0 : block.coded_size == 1 ? 1 : 2;
    decode::copy_bytes(team, output + start + kBlockHeader,
                       type == 2 ? coded_bytes(block) : block.window().data, block.coded_size);
    serially(team, [&] {
      const std::uint32_t stated = type == 2 ? block.coded_size : block.size;
      store_le(output + start, (stated << 3U) | (type << 1U) | (block.is_last() ? 1 : 0),
               kBlockHeader);
      if (block.is_last()) report(batch, block, start + kBlockHeader + block.coded_size);
      if (index > 0) return;
      store_le(output, 0xFD2FB528U);
      output[4] = (size_flag << 6U) | (single ? 0x20U : 0);
      if (!single) output[5] = (kWindowLog - 10) << 3U;
      store_le(output + size_at, size_flag == 1 ? total - 256 : total, 1U << size_flag);
    });
  }
};

struct Format {
  static constexpr std::uint32_t kShortest = 3;
  static constexpr std::uint32_t kFarthest = 1U << kWindowLog;
  static constexpr std::uint32_t kRemembered = 40 * kKiB;
  static constexpr std::uint32_t kLinksPerThread = 8;
  static constexpr std::uint32_t kLastLiterals = 0;
  static constexpr std::uint32_t kLastStart = kShortest;
  static constexpr bool kCodesEntropy = true;
  static constexpr bool kRepeats = true;

  using Code = CodeBlock;
  using Write = WriteBlock;

  /// Small elements that recur by chance are cheap as literals, so a short match saves nothing.
  ZJ_TEAM static std::uint32_t hashed_bytes(std::uint32_t percent, const Options& options) {
    const std::uint32_t hashed = percent < 30 ? 4 : options.element_size == 2 ? 6 : 5;
    return options.element_size == 1 ? most<std::uint32_t>(hashed, options.hashed_of_bytes)
                                     : hashed;
  }
  ZJ_TEAM static std::uint32_t longest(std::uint32_t /*distance*/) { return kBlockSize; }
  ZJ_TEAM static std::int32_t gain(std::int32_t length, std::int32_t distance_bits) {
    return length < 4 && distance_bits > 3 ? 0 : (5 * length) - 2 - distance_bits;
  }
};

}  // namespace zj::encode::zstd
