// Brings the threads that decode consecutive parts of a Deflate block into step.
//
// Each thread walks its part from a guess, and again from where its neighbour ended, until all
// agree up to the end of the block. A wrong guess mostly meets the true walk within a few symbols.
// With codes of nearly equal lengths, or with periodic values, it may never, and each round then
// settles just one thread. So after some rounds, each thread tries all the likely entries, and a
// scan composes the results.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_header.hpp"

namespace zj::decode::deflate {

/// More than any symbol passes a limit by.
inline constexpr std::uint32_t kStopped = 63;

/// For each entry into some parts, the entry into the next. Entries count bits from a part's start.
struct EntryMap {
  /// Stands for every entry from this on, and leads to itself. No literal reaches so far.
  static constexpr std::uint32_t kUnknown = kLongestCode;

  std::uint64_t packed = 0xFEDCBA9876543210;

  /// For a part of `bits`, with `advance` as `settle` has it. Many walks meet early, and go on as
  /// one.
  ZJ_TEAM static EntryMap of(std::uint32_t bits, auto advance) {
    constexpr std::uint32_t kEarly = 96;
    // A byte for each entry: how far its walk passed `kEarly`.
    std::uint64_t even = 0;
    std::uint64_t odd = 0;
    std::uint64_t left = 0;
    ZJ_NO_UNROLL
    for (std::uint32_t entry = 0; entry < kUnknown; ++entry) {
      const std::uint64_t passed = least(advance(entry, kEarly), kStopped);
      even |= entry % 2 == 0 ? passed << (4 * entry) : 0;
      odd |= entry % 2 != 0 ? passed << (4 * (entry - 1)) : 0;
      left |= passed != kStopped ? std::uint64_t{1} << passed : 0;
    }
    EntryMap map{~std::uint64_t{0}};
    for (; left != 0; left &= left - 1) {
      const auto low = static_cast<std::uint32_t>(left);
      const std::uint32_t passed = low != 0 ? lowest_one(low) : 32 + lowest_one(left >> 32U);
      const std::uint64_t change = kUnknown ^ least(advance(kEarly + passed, bits), kUnknown);
      ZJ_UNROLL
      for (std::uint32_t entry = 0; entry < kUnknown; ++entry) {
        const std::uint32_t own = low_bits((entry % 2 == 0 ? even : odd) >> (8 * (entry / 2)), 8);
        map.packed ^= own == passed ? change << (4 * entry) : 0;
      }
    }
    return map;
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t at(std::uint32_t entry) const {
    return low_bits(packed >> (4 * least(entry, kUnknown)), 4);
  }
  /// Leads from any entry to where this one leads from `entry`.
  [[nodiscard]] ZJ_TEAM EntryMap from(std::uint32_t entry) const {
    return {(std::uint64_t{kUnknown} << 60U) | (at(entry) * std::uint64_t{0x0111111111111111})};
  }
  ZJ_TEAM EntryMap operator+(EntryMap later) const {
    EntryMap sum{0};
    ZJ_UNROLL
    for (std::uint32_t i = 0; i <= kUnknown; ++i)
      sum.packed |= std::uint64_t{later.at(at(i))} << (4 * i);
    return sum;
  }
};

/// The entry from which a thread has walked, and that from which it should.
struct Entries {
  std::uint32_t entry;
  std::uint32_t next;
};

/// Gives the threads behind `first`, whose next entry is true, theirs as far as the maps know them.
ZJ_TEAM void predict(Team& team, Own<EntryMap>& maps, std::uint32_t first, Own<Entries>& states) {
  Own<EntryMap> before;
  team.scan(before, [&](std::uint32_t thread) {
    if (thread < first) return EntryMap{};
    return thread == first ? maps[thread].from(states[thread].next) : maps[thread];
  });
  team.apart([&](std::uint32_t thread) {
    const std::uint32_t entry = before[thread].at(0);
    if (thread > first && entry != EntryMap::kUnknown) states[thread].next = entry;
  });
}

/// Returns the thread in whose part the walk from `first_entry` ends. It tries all entries after
/// `patience` rounds that have each settled just one thread.
///   `walk(thread, entry, again)` walks a part, and keeps what it finds.
///   `ends(thread)` is whether that walk was the last, if it was true. For some thread it is.
///   `wanted(thread, entry)` is the entry that the previous thread's walk asks for, or `entry`.
///   `advance(thread, from, to)` walks between two offsets in a part, and keeps nothing. It returns
///   how far it passed the second, or `kStopped`.
ZJ_TEAM std::uint32_t settle(Team& team, std::uint32_t part_bits, std::uint32_t patience,
                             std::uint32_t first_entry, auto walk, auto ends, auto wanted,
                             auto advance) {
  Own<Entries> states;
  Own<EntryMap> maps;
  bool mapped = false;
  std::uint32_t settled = 0;
  std::uint32_t slow_rounds = 0;
  team.apart([&](std::uint32_t thread) { states[thread].next = thread == 0 ? first_entry : 0; });
  for (std::uint32_t round = 0;; ++round) {
    const std::uint32_t last = team.first([&](std::uint32_t thread) {
      Entries& state = states[thread];
      if (round == 0 || state.next != state.entry) walk(thread, state.next, round > 0);
      state.entry = state.next;
      return ends(thread);
    });
    const std::uint32_t moved = team.first([&](std::uint32_t thread) {
      Entries& state = states[thread];
      if (thread > 0) state.next = wanted(thread, state.entry);
      return state.next != state.entry;
    });
    if (moved > last) return last;
    slow_rounds += moved <= settled + 1 ? 1 : 0;
    settled = moved;
    if (!mapped && slow_rounds >= patience && last - moved > 2 * patience) {
      mapped = true;
      team.apart([&](std::uint32_t thread) {
        if (thread < moved) return;
        maps[thread] = EntryMap::of(part_bits, [&](std::uint32_t from, std::uint32_t to) {
          return advance(thread, from, to);
        });
      });
    }
    if (mapped) predict(team, maps, moved, states);
  }
}

}  // namespace zj::decode::deflate
