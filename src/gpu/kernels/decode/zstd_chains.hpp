// The chains of states of several blocks, side by side. Only a single thread can follow one.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/zstd_block.hpp"
#include "gpu/kernels/decode/zstd_sequences.hpp"
#include "gpu/kernels/decode/zstd_tree.hpp"

namespace zj::decode::zstd {

/// The blocks of a round. The tables of so many take no more shared memory than the literals' do.
inline constexpr std::uint32_t kSlots = 6;
static_assert(kSlots <= kThreads / kWarp);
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

/// Whether a block needs one of the four codes.
ZJ_TEAM bool uses(const Block& block, std::uint32_t code) {
  return code == kTree ? block.kind >= LiteralKind::coded : block.sequence_count > 0;
}

/// Whether it has that code of its own, and does not repeat an earlier block's.
ZJ_TEAM bool describes(const Block& block, std::uint32_t code) {
  return code == kTree ? block.kind == LiteralKind::coded
                       : block.sequence_count > 0 && block.mode(code) != kRepeated;
}

class ChainFollower {
 public:
  /// There are `count` slots, and tables for each.
  ZJ_TEAM ChainFollower(Team& team, Slot* slots, std::uint32_t count, const Codes* codes,
                        Tables* tables, Scratch scratch)
      : team_(team),
        slots_(slots),
        count_(count),
        codes_(codes),
        tables_(tables),
        scratch_(scratch) {}

  /// Fills the scratch with the slots' next sequences.
  ZJ_TEAM bool follow() {
    constexpr std::uint32_t kStep =
        320;  // about what the staged words hold, so that slots keep pace
    team_.each([&](std::uint32_t thread) { build_tables(thread); });
    team_.each([&](std::uint32_t thread) {
      if (thread >= count_) return;
      Slot& slot = slots_[thread];
      if (slot.chain.left > 0 && slot.chain.left == slot.block.sequence_count) slot.chain.start();
      slot.count = 0;
    });
    for (bool more = true; more;) {
      team_.each([&](std::uint32_t thread) {
        const std::uint32_t index = thread / kWarp;
        if (index < count_ && wanted(slots_[index]) > 0) {
          slots_[index].chain.stage(tables_[index], thread % kWarp);
        }
      });
      more = team_.any([&](std::uint32_t thread) {
        if (thread >= count_ || wanted(slots_[thread]) == 0) return false;
        Slot& slot = slots_[thread];
        slot.count += slot.chain.follow(tables_[thread], scratch_.data + slot.first + slot.count,
                                        least(wanted(slot), kStep));
        return wanted(slot) > 0;
      });
    }
    return !team_.any([&](std::uint32_t thread) {
      return thread < count_ && slots_[thread].count > 0 && !slots_[thread].chain.is_sound();
    });
  }

 private:
  /// A warp has one field, and each of its threads builds that table of one slot.
  ZJ_TEAM void build_tables(std::uint32_t thread) {
    const std::uint32_t index = thread % kWarp;
    const std::uint32_t field = thread / kWarp;
    if (index >= count_ || field >= kFields) return;
    Slot& slot = slots_[index];
    if (slot.chain.left == 0) return;
    const Distribution& distribution = codes_[slot.sources.of[field]].fields[field];
    Tables& tables = tables_[index];
    slot.chain.logs[field] = distribution.log;
    build_table(distribution, tables.states + Tables::start_of(field), tables.work[field],
                [&](std::uint32_t code) { return meaning_of(field, code).extra_bits; });
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t wanted(const Slot& slot) const {
    return least(slot.chain.left, scratch_.room - slot.count);
  }

  Team& team_;
  Slot* slots_;
  std::uint32_t count_;
  const Codes* codes_;
  Tables* tables_;
  Scratch scratch_;
};

}  // namespace zj::decode::zstd
