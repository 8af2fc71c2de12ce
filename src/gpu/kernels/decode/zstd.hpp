// One Zstandard frame without a dictionary (RFC 8878). The caller verifies its checksum.
//
// Sequences are the one part that only a single thread can decode. So a frame goes in rounds of
// several blocks: a thread for each records its sequences in the scratch, and then the whole team
// expands the blocks in turn. Literals are decoded into the end of the output, and need no scratch.
#pragma once

#include <cstdint>

#include "codec/framing/stream_frame.hpp"
#include "gpu/kernels/decode/zstd_block.hpp"
#include "gpu/kernels/decode/zstd_huffman.hpp"
#include "gpu/kernels/decode/zstd_runs.hpp"

namespace zj::decode {
namespace zstd {

/// The blocks of a round. The tables of so many take no more shared memory than the literals' do.
inline constexpr std::uint32_t kSlots = 6;
/// A block's four codes are those of the fields, and this one.
inline constexpr std::uint32_t kTree = kFields;

struct Codes {
  Distribution fields[kFields];
  Tree tree;
};

/// Which `Codes` hold the latest of each code.
struct Sources {
  static constexpr std::uint8_t kEarlierRound = kSlots;
  static constexpr std::uint8_t kNone = kSlots + 1;

  std::uint8_t of[kFields + 1];
};

struct Slot {
  Block block;
  Sources sources;
  StateChain chain;
  /// Its sequences in the scratch.
  std::uint32_t first;
  std::uint32_t count;
};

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
    for (std::uint32_t field = 0; field < kFields && block.sequence_count > 0; ++field) {
      if (block.mode(field) != kRepeated) latest.of[field] = slot;
      found &= latest.of[field] != Sources::kNone;
    }
    if (block.kind == LiteralKind::coded) latest.of[kTree] = slot;
    return found && (block.kind < LiteralKind::coded || latest.of[kTree] != Sources::kNone);
  }

  // In these steps a warp has one job, and each of its threads does that for one slot.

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

  ZJ_TEAM void build_tables(std::uint32_t thread) {
    const std::uint32_t index = thread % kWarp;
    const std::uint32_t field = thread / kWarp;
    if (index >= memory_.round.slots || field >= kFields) return;
    Slot& slot = memory_.slots[index];
    if (slot.chain.left == 0) return;
    const Distribution& distribution = memory_.codes[slot.sources.of[field]].fields[field];
    Tables& tables = memory_.tables[index];
    slot.chain.logs[field] = distribution.log;
    build_table(distribution, tables.states + Tables::start_of(field), tables.work[field],
                [&](std::uint32_t code) { return meaning_of(field, code).extra_bits; });
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t wanted(const Slot& slot) const {
    return least(slot.chain.left, scratch_.room - slot.count);
  }

  /// Fills the scratch with the slots' next sequences.
  ZJ_TEAM bool follow_chains() {
    constexpr std::uint32_t kStep =
        320;  // about what the staged words hold, so that slots keep pace
    const std::uint32_t slots = memory_.round.slots;
    team_.each([&](std::uint32_t thread) { build_tables(thread); });
    team_.each([&](std::uint32_t thread) {
      if (thread >= slots) return;
      Slot& slot = memory_.slots[thread];
      if (slot.chain.left > 0 && slot.chain.left == slot.block.sequence_count) slot.chain.start();
      slot.count = 0;
    });
    for (bool more = true; more;) {
      team_.each([&](std::uint32_t thread) {
        for (std::uint32_t index = 0; index < slots; ++index) {
          const Slot& slot = memory_.slots[index];
          if (wanted(slot) > 0) slot.chain.stage(memory_.tables[index], thread);
        }
      });
      more = team_.any([&](std::uint32_t thread) {
        if (thread >= slots || wanted(memory_.slots[thread]) == 0) return false;
        Slot& slot = memory_.slots[thread];
        slot.count +=
            slot.chain.follow(memory_.tables[thread], scratch_.data + slot.first + slot.count,
                              least(wanted(slot), kStep));
        return wanted(slot) > 0;
      });
    }
    return !team_.any([&](std::uint32_t thread) {
      return thread < slots && memory_.slots[thread].count > 0 &&
             !memory_.slots[thread].chain.is_sound();
    });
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
      if (round.sequences > 0 && !follow_chains()) return Status::malformed;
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
        own[thread].write(RunWriter(runs, output_, start.tally), start.literals,
                          repeats_ + start.repeats);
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
  Repeats repeats_{1, 4, 8};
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
