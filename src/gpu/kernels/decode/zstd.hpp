// One Zstandard frame without a dictionary (RFC 8878). The caller verifies its checksum.
//
// Sequences are the one part that only a single thread can decode. So a frame goes in rounds of
// several blocks: a thread for each records its sequences in the scratch, and then the whole team
// expands the blocks in turn. Literals are decoded into the end of the output, and need no scratch.
#pragma once

#include <cstdint>

#include "codec/framing/stream_frame.hpp"
#include "gpu/kernels/decode/zstd_chains.hpp"
#include "gpu/kernels/decode/zstd_huffman.hpp"
#include "gpu/kernels/decode/zstd_runs.hpp"

namespace zj::decode {
namespace zstd {

struct Round {
  Input rest;
  Sources latest;
  /// 0 if a block is malformed.
  std::uint32_t slots;
  std::uint32_t sequences;
  bool last;
};

struct Memory {
  Round round;
  Slot slots[kSlots];
  Codes codes[kSlots + 1];
  union {
    TreeWork tree_work[kSlots];
    Tables tables[kSlots];
    HuffmanDecoder::Memory huffman;
    struct {
      Runs runs;
      TileMemory tile;
    } expansion;
  };
};

class FrameDecoder {
 public:
  ZJ_TEAM FrameDecoder(Team& team, Memory& memory, Output& output, Scratch scratch)
      : team_(team), memory_(memory), output_(output), scratch_(scratch) {}

  /// `trailer` is how many bytes must follow the last block.
  ZJ_TEAM Status decode(Input blocks, std::uint32_t trailer) {
    const Round& round = memory_.round;
    serially(team_, [&] {
      constexpr std::uint8_t kNone = Sources::kNone;
      memory_.round = {.rest = blocks, .latest = {kNone, kNone, kNone, kNone}};
    });
    do {
      serially(team_, [&] { plan_round(); });
      if (round.slots == 0 ||
          team_.any([&](std::uint32_t thread) { return !read_codes(thread); })) {
        return Status::malformed;
      }
      if (const Status status = decode_round(); status != Status::ok) return status;
      if (!round.last) team_.each([&](std::uint32_t thread) { keep_codes(thread); });
    } while (!team_.read(round.last));
    return round.rest.size == trailer ? Status::ok : Status::malformed;
  }

 private:
  /// Takes blocks while their sequences fit the scratch. A first that does not fit goes alone.
  ZJ_TEAM void plan_round() {
    Round& round = memory_.round;
    round.slots = 0;
    round.sequences = 0;
    for (std::uint8_t& source : round.latest.of) source = most(source, Sources::kEarlierRound);
    while (round.slots < kSlots && !round.last) {
      Slot& slot = memory_.slots[round.slots];
      Input rest = round.rest;
      const bool sound = read_block(rest, slot.block);
      const std::uint32_t count = slot.block.sequence_count;
      if (sound && round.slots > 0 && round.sequences + count > scratch_.room) return;
      if (!sound || !find_sources(slot.block, round.slots, round.latest)) {
        round.slots = 0;
        return;
      }
      slot.sources = round.latest;
      slot.first = round.sequences;
      slot.count = 0;
      slot.chain.left = count;
      round.rest = rest;
      round.sequences += count;
      round.last = slot.block.last;
      ++round.slots;
    }
  }

  /// Returns false if the block repeats a code that none before it had.
  ZJ_TEAM static bool find_sources(const Block& block, std::uint8_t slot, Sources& latest) {
    bool found = true;
    for (std::uint32_t code = 0; code <= kTree; ++code) {
      if (describes(block, code)) latest.of[code] = slot;
      found &= latest.of[code] != Sources::kNone || !uses(block, code);
    }
    return found;
  }

  /// A warp has one job, and each of its threads does that for one slot.
  ZJ_TEAM bool read_codes(std::uint32_t thread) {
    const std::uint32_t index = thread % kWarp;
    if (index >= memory_.round.slots) return true;
    Slot& slot = memory_.slots[index];
    Block& block = slot.block;
    if (thread / kWarp == 0 && block.sequence_count > 0) {
      Input input = block.sequences;
      for (std::uint32_t field = 0; field < kFields; ++field) {
        if (!read_table(input, field, block.mode(field), memory_.codes[index].fields[field]))
          return false;
      }
      slot.chain.bits = input;
      return top_of(input) >= 0;
    }
    if (thread / kWarp == 1 && block.kind == LiteralKind::coded) {
      const std::uint32_t size =
          read_tree(block.literals, memory_.tree_work[index], memory_.codes[index].tree);
      block.literals = block.literals.from(size);
      return size != 0;
    }
    return true;
  }

  ZJ_TEAM void keep_codes(std::uint32_t thread) {
    const auto keep = [&](std::uint32_t code, auto part) {
      const std::uint32_t source = memory_.round.latest.of[code];
      if (source >= kSlots) return;
      const auto* from = reinterpret_cast<const std::uint16_t*>(part(memory_.codes[source]));
      auto* kept = part(memory_.codes[Sources::kEarlierRound]);
      for (std::uint32_t i = thread; i < sizeof(*kept) / 2; i += kThreads) {
        std::memcpy(reinterpret_cast<std::uint16_t*>(kept) + i, from + i, 2);
      }
    };
    for (std::uint32_t field = 0; field < kFields; ++field) {
      keep(field, [&](Codes& codes) { return &codes.fields[field]; });
    }
    keep(kTree, [](Codes& codes) { return &codes.tree; });
  }

  ZJ_TEAM Status decode_round() {
    const Round& round = memory_.round;
    for (bool begun = false; !begun || team_.read(memory_.slots[0].chain.left) > 0; begun = true) {
      ChainFollower chains(team_, memory_.slots, round.slots, memory_.codes, memory_.tables,
                           scratch_);
      if (round.sequences > 0 && !chains.follow()) return Status::malformed;
      for (std::uint32_t index = 0; index < round.slots; ++index) {
        const Slot& slot = memory_.slots[index];
        Status status = begun ? Status::ok : decode_literals(slot);
        if (status == Status::ok) status = expand(slot);
        if (status != Status::ok) return status;
      }
    }
    return Status::ok;
  }

  ZJ_TEAM Status decode_literals(const Slot& slot) {
    const Block& block = slot.block;
    const std::uint32_t count = block.literal_count;
    if (count > output_.capacity - output_.size) return Status::too_long;
    literals_ = block.literals;
    if (block.kind == LiteralKind::raw) return Status::ok;
    std::uint8_t* to =
        output_.data + (block.sequence_count == 0 ? output_.size : output_.capacity - count);
    literals_ = {.data = to, .size = count};
    if (block.kind == LiteralKind::repeated) {
      fill_bytes(team_, to, block.literals.data[0], count);
      return Status::ok;
    }
    return HuffmanDecoder(team_, memory_.huffman, memory_.codes[slot.sources.of[kTree]].tree)
        .decode(block.literals, block.four_streams, to, count);
  }

  /// Expands the slot's sequences in the scratch, and after its last the literals that are left.
  ZJ_TEAM Status expand(const Slot& slot) {
    auto& [runs, tile] = memory_.expansion;
    const std::uint64_t* records = scratch_.data + slot.first;
    std::uint32_t left = slot.count;
    do {
      const std::uint32_t count = least(left, kEach * kThreads);
      const std::uint32_t share = ceil_div(count, kThreads);
      Own<Sequences> own;
      Own<Progress> before;
      const Progress all = count == 0 ? Progress{} : team_.scan(before, [&](std::uint32_t thread) {
        const std::uint32_t first = least(share * thread, count);
        return own[thread].decode(records + first, least(share, count - first), slot.chain.bits);
      });
      if (all.literals > literals_.size) return Status::malformed;
      left -= count;
      const std::uint32_t trailing =
          left == 0 && slot.chain.left == 0 ? literals_.size - all.literals : 0;
      Tally tally = all.tally;
      tally.add(trailing);
      if (!tally.fits(output_)) return Status::too_long;
      team_.each([&](std::uint32_t thread) {
        if (thread == 0) RunWriter(runs, output_, all.tally).literals(all.literals, trailing);
        if (share * thread >= count) return;
        const Progress& start = before[thread];
        RunWriter writer(runs, output_, start.tally);
        std::uint32_t literal = start.literals;
        own[thread].visit(repeats_ + start.repeats,
                          [&](const Sequence& sequence, std::uint32_t distance) {
                            writer.literals(literal, sequence.literals);
                            writer.match(distance, sequence.match);
                            literal += sequence.literals;
                          });
      });
      const Status status = RunExpander(team_, runs, tile, literals_, output_).expand(tally);
      if (status != Status::ok) return status;
      literals_ = literals_.from(all.literals);
      repeats_ = repeats_ + all.repeats;
      records += count;
    } while (left > 0);
    return Status::ok;
  }

  Team& team_;
  Memory& memory_;
  Output& output_;
  Scratch scratch_;
  /// Those of the current block that are still to be used.
  Input literals_{};
  Repeats repeats_ = Repeats::of_new_frame();
};

}  // namespace zstd

struct Zstd {
  using Memory = zstd::Memory;

  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, Output& output,
                               Scratch scratch) {
    const ZstdHeader header = parse_zstd_header(input.data, input.size);
    if (header.size == 0) return Status::malformed;
    const Status status = zstd::FrameDecoder(team, memory, output, scratch)
                              .decode(input.from(header.size), header.has_checksum ? 4 : 0);
    const bool wrong_size = header.sized && header.content_size != output.size;
    return status == Status::ok && wrong_size ? Status::malformed : status;
  }
};

}  // namespace zj::decode
