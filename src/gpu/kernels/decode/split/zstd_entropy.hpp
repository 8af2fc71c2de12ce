// The entropy decoding of a long zstd frame. No block's depends on what another decodes to.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/split/zstd_index.hpp"
#include "gpu/kernels/decode/zstd_huffman.hpp"
#include "gpu/kernels/decode/zstd_runs.hpp"

namespace zj::decode::zstd {

/// Teams are counted for blocks of so many tiles. Each takes several if blocks are shorter.
inline constexpr std::uint32_t kTilesPerBlock = 8;

/// A sequence within its block. Its lengths follow from the next one.
struct PackedSequence {
  static constexpr unsigned kPlaceBits = 17;
  static_assert(kLargestBlock == 1U << kPlaceBits);

  std::uint64_t packed;

  ZJ_TEAM static PackedSequence of(std::uint32_t start, std::uint32_t literals_at,
                                   std::uint32_t distance) {
    return {(((std::uint64_t{distance} << kPlaceBits) | literals_at) << kPlaceBits) | start};
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t start() const { return low_bits(packed, kPlaceBits); }
  [[nodiscard]] ZJ_TEAM std::uint32_t literals_at() const {
    return low_bits(packed >> kPlaceBits, kPlaceBits);
  }
  /// May stand in for one of the distances before the block.
  [[nodiscard]] ZJ_TEAM std::uint32_t distance() const { return packed >> (2 * kPlaceBits); }
};

/// Leaves a `Record` for each sequence.
class FollowChains {
 public:
  static constexpr std::uint32_t kUnit = kSlots * kTilesPerBlock;

  struct Memory {
    Slot slots[kSlots];
    Codes codes[kSlots];
    union {
      Distribution skipped[kSlots];
      Tables tables[kSlots];
    };
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    take_pieces(team, batch, index, kUnit, kSlots, [&](SplitStream& stream, std::uint32_t first) {
      const FrameTables frame(stream);
      const std::uint32_t slots = least(kSlots, stream.pieces - first);
      return !team.any([&](std::uint32_t thread) {
        const std::uint32_t slot = thread % kWarp;
        return slot < slots && !prepare(memory, frame, first, slot, thread / kWarp);
      }) && ChainFollower(team, memory.slots, slots, memory.codes, memory.tables,
                          {.data = frame.sequences, .room = kLargestBlock})
                 .follow();
    });
  }

 private:
  /// The first jobs each read a field's table, from whichever block describes it. The next finds
  /// the block's own bits.
  ZJ_TEAM static bool prepare(Memory& memory, const FrameTables& frame, std::uint32_t first,
                              std::uint32_t index, std::uint32_t job) {
    const SplitBlock& own = frame.blocks[first + index];
    const std::uint32_t count = own.block.sequence_count;
    Slot& slot = memory.slots[index];
    if (job == kFields) {
      const auto source = static_cast<std::uint8_t>(index);
      slot = {.block = own.block,
              .sources = {source, source, source},
              .chain = {.left = count},
              .first = own.before.sequences};
    }
    if (job > kFields || count == 0) return true;
    const Block& block =
        job < kFields ? frame.blocks[own.before.sources[job] - 1].block : own.block;
    Distribution& to = job < kFields ? memory.codes[index].fields[job] : memory.skipped[index];
    Input input = block.sequences;
    for (std::uint32_t field = 0; field <= job && field < kFields; ++field) {
      if (!read_table(input, field, block.mode(field), to)) return false;
    }
    if (job < kFields) return true;
    slot.chain.bits = frame.blocks[first + index].bits = input;
    return top_of(input) >= 0;
  }
};

/// Turns each block's records into `PackedSequence`s, and finds its size.
struct PackSequences {
  using Memory = NoMemory;

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const DecodeBatch& batch,
                          std::uint32_t index) {
    take_pieces(team, batch, index, kTilesPerBlock, 1, [&](SplitStream& stream, std::uint32_t at) {
      const FrameTables frame(stream);
      SplitBlock& block = frame.blocks[at];
      return pack(team, block, frame.sequences + block.before.sequences);
    });
  }

 private:
  ZJ_TEAM static bool pack(Team& team, SplitBlock& split, std::uint64_t* records) {
    const Block block = split.block;
    const Input bits = split.bits;
    Progress all;
    for (std::uint32_t left = block.sequence_count; left > 0;) {
      const std::uint32_t count = least(left, kEach * kThreads);
      const std::uint32_t share = ceil_div(count, kThreads);
      Own<Sequences> own;
      Own<Progress> before;
      const Progress more = team.scan(before, [&](std::uint32_t thread) {
        const std::uint32_t first = least(share * thread, count);
        return own[thread].decode(records + first, least(share, count - first), bits);
      });
      team.apart([&](std::uint32_t thread) {
        const Progress found = all + before[thread];
        std::uint32_t start = found.tally.bytes();
        std::uint32_t literal = found.literals;
        std::uint32_t next = share * thread;
        own[thread].visit(found.repeats, [&](const Sequence& sequence, std::uint32_t distance) {
          records[next++] = PackedSequence::of(start, literal, distance).packed;
          start += sequence.literals + sequence.match;
          literal += sequence.literals;
        });
      });
      all = all + more;
      if (all.literals > block.literal_count ||
          all.tally.bytes() + (block.literal_count - all.literals) > kLargestBlock) {
        return false;
      }
      records += count;
      left -= count;
    }
    team.apart([&](std::uint32_t thread) {
      if (thread != 0) return;
      split.matched = all.tally.bytes();
      split.used = all.literals;
      split.repeats = all.repeats;
    });
    // `PlaceBlocks` adds up a team's worth of these, and the stand-ins must stay recognisable.
    return all.repeats.most_subtracted() < Repeats::kTop / kThreads;
  }
};

struct DecodeLiterals {
  struct Memory {
    Tree tree;
    std::uint32_t tree_size;
    union {
      TreeWork work;
      HuffmanDecoder::Memory huffman;
    };
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    take_pieces(team, batch, index, kTilesPerBlock, 1, [&](SplitStream& stream, std::uint32_t at) {
      const SplitBlock* blocks = FrameTables(stream).blocks;
      const Block block = blocks[at].block;
      std::uint8_t* to =
          stream.output.data + (stream.literals - stream.output.data) + blocks[at].before.literals;
      const std::uint32_t count = block.literal_count;
      if (block.kind == LiteralKind::raw) copy_bytes(team, to, block.literals.data, count);
      if (block.kind == LiteralKind::repeated) fill_bytes(team, to, block.literals.data[0], count);
      if (!uses(block, kTree)) return true;
      serially(team, [&] {
        const Block& source = blocks[blocks[at].before.sources[kTree] - 1].block;
        memory.tree_size = read_tree(source.literals, memory.work, memory.tree);
      });
      const std::uint32_t tree_size = memory.tree_size;
      return tree_size != 0 &&
             HuffmanDecoder(team, memory.huffman, memory.tree)
                     .decode(block.literals.from(describes(block, kTree) ? tree_size : 0),
                             block.four_streams, to, count) == Status::ok;
    });
  }
};

}  // namespace zj::decode::zstd
