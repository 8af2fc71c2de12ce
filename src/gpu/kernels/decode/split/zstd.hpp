// A long zstd frame, whose pieces are its blocks.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/split/expansion.hpp"
#include "gpu/kernels/decode/split/zstd_entropy.hpp"

namespace zj::decode::zstd {

/// The literals that follow a block's last match count as one more sequence, if there are any.
struct SplitFrame {
  static constexpr Splitting kSplitting{.least_size = 512 * kKiB};

  ZJ_HOST_DEVICE static std::size_t scratch_size(std::size_t count, std::size_t size,
                                                 std::size_t stored) {
    return (FrameTables::block_room(count, size) * sizeof(SplitBlock)) +
           (FrameTables::sequence_room(size, stored) * sizeof(PackedSequence));
  }

  static void launch_passes(const DecodeBatch& batch, auto& launch) {
    launch(StreamPass<IndexBlocks>{}, batch, batch.count);
    launch(FollowChains{}, batch, batch.extent.teams(FollowChains::kUnit));
    launch(PackSequences{}, batch, batch.extent.teams(kTilesPerBlock));
    launch(DecodeLiterals{}, batch, batch.extent.teams(kTilesPerBlock));
    launch(StreamPass<PlaceBlocks>{}, batch, batch.count);
  }

  ZJ_TEAM static SequenceIndex find(const SplitStream& stream, std::uint32_t position) {
    const FrameTables frame(stream);
    const std::uint32_t piece = last_at_most(
        position, stream.pieces, [&](std::uint32_t i) { return frame.blocks[i].start; });
    const SplitBlock& split = frame.blocks[piece];
    const std::uint32_t count = split.block.sequence_count;
    if (position - split.start >= split.matched) return {.piece = piece, .sequence = count};
    const std::uint64_t* sequences = frame.sequences + split.before.sequences;
    return {.piece = piece,
            .sequence = last_at_most(position - split.start, count, [&](std::uint32_t i) {
              return PackedSequence{sequences[i]}.start();
            })};
  }

  ZJ_TEAM static void visit(const SplitStream& stream, SequenceIndex first, SequenceIndex last,
                            std::uint32_t thread, auto add) {
    const FrameTables frame(stream);
    std::uint32_t number = 0;
    for (std::uint32_t piece = first.piece; piece <= last.piece; ++piece) {
      const SplitBlock split = frame.blocks[piece];
      const std::uint32_t low = piece == first.piece ? first.sequence : 0;
      const std::uint32_t high =
          piece == last.piece ? last.sequence + 1
                              : split.block.sequence_count + (split.size() > split.matched ? 1 : 0);
      for (std::uint32_t i = low + thread; i < high; i += kThreads) {
        add(number + i - low, span_of(split, frame.sequences + split.before.sequences, i));
      }
      number += high - low;
    }
  }

 private:
  ZJ_TEAM static SequenceSpan span_of(const SplitBlock& split, const std::uint64_t* sequences,
                                      std::uint32_t index) {
    const std::uint32_t count = split.block.sequence_count;
    if (index == count) {
      return {.start = split.start + split.matched,
              .match = split.start + split.size(),
              .end = split.start + split.size(),
              .literals_at = split.before.literals + split.used};
    }
    const PackedSequence own{sequences[index]};
    const bool last = index + 1 == count;
    const PackedSequence next{sequences[last ? index : index + 1]};
    const std::uint32_t start = split.start + own.start();
    return {.start = start,
            .match = start + (last ? split.used : next.literals_at()) - own.literals_at(),
            .end = split.start + (last ? split.matched : next.start()),
            .literals_at = split.before.literals + own.literals_at(),
            .distance = split.repeats.resolve(own.distance())};
  }
};

}  // namespace zj::decode::zstd
