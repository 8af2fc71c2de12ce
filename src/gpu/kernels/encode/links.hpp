// Gives each position of a block a link: the distance to an earlier one that seems to start with
// the same bytes, or 0. Links that are followed one after another make a hash chain.
//
// The positions of a round enter the hash table together. A slot keeps the first position of the
// latest round, whatever the order of the threads. So a position links to the first of its kind in
// its own round, and that one to an earlier round. Runs of a short period link to their own last
// period, and stay out of the table: what remains of labels and masks are the edges.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {

template <class Format>
class FindLinks {
  static constexpr std::uint32_t kEach = 4;
  static constexpr std::uint32_t kRound = kEach * kThreads;
  static constexpr std::uint32_t kTile = 8 * kRound;
  static constexpr std::uint32_t kMargin = 16;
  static constexpr std::uint32_t kSlotBits = 13;
  /// An entry is a position, and these further bits of its hash.
  static constexpr std::uint32_t kTagBits = 14;
  /// Added to positions, so that an empty slot is too far from all.
  static constexpr std::uint32_t kOrigin = 2 * kHistory;
  static constexpr std::uint32_t kFarthest = Format::kFarthest < 65535 ? Format::kFarthest : 65535;
  static_assert(kOrigin + kBlockSize <= 1U << (32 - kTagBits));

 public:
  static constexpr const char* kName = "link";

  struct Memory {
    alignas(16) std::uint32_t slots[1U << kSlotBits];
    alignas(16) std::uint32_t tile[(kTile + (2 * kMargin)) / 4];
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& /*batch*/,
                          const Block& block, Block& /*row*/) {
    const Window window = block.window();
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t at = 16 * thread; at < sizeof(memory.slots); at += 16 * kThreads) {
        store(reinterpret_cast<std::uint8_t*>(memory.slots) + at, Quad{});
      }
    });
    static_assert(Format::kRemembered % kTile == 0 && Format::kRemembered <= kHistory);
    for (std::uint32_t left = least(window.history, Format::kRemembered); left > 0; left -= kTile) {
      stage(team, memory, window, 0 - left, kTile);
      team.each([&](std::uint32_t thread) {
        for (std::uint32_t at = kEach * thread; at < kTile; at += kRound) {
          enter(memory, examine(memory, at), at - left);
        }
      });
    }
    for (std::uint32_t first = 0; first < block.size; first += kTile) {
      const std::uint32_t size = least(kTile, round_up(block.size - first, kRound));
      stage(team, memory, window, first, size);
      for (std::uint32_t round = 0; round < size; round += kRound) {
        link(team, memory, block, first, round);
      }
    }
  }

 private:
  struct Positions {
    std::uint32_t hashes[kEach];
    /// Or 0 outside a run.
    std::uint32_t periods[kEach];
  };
  struct Links {
    std::uint32_t distances[kEach];
  };

  ZJ_TEAM static void stage(Team& team, Memory& memory, Window window, std::uint32_t first,
                            std::uint32_t size) {
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t at = 16 * thread; at < size + (2 * kMargin); at += 16 * kThreads) {
        store(reinterpret_cast<std::uint8_t*>(memory.tile) + at,
              as_quad(window.words_at<2>(first + at - kMargin)));
      }
    });
  }

  ZJ_TEAM static Positions examine(const Memory& memory, std::uint32_t at) {
    constexpr std::uint32_t kMore = Format::kHashed - 4;
    // The four bytes at each position from eight before the first.
    std::uint32_t fours[8 + kEach + kMore];
    const std::uint32_t* words = memory.tile + ((kMargin + at - 8) / 4);
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < 8 + kEach + kMore; ++i) {
      fours[i] = decode::shift_down(words[(i / 4) + 1], words[i / 4], 8 * i);
    }
    Positions found;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      const std::uint32_t low = fours[8 + i];
      const std::uint32_t high = fours[8 + i + kMore];
      found.hashes[i] = (low * 0x9E3779B1U) + (kMore > 0 ? high * 0x85EBCA77U : 0);
      found.periods[i] = 0;
      ZJ_UNROLL
      for (std::uint32_t period = 8; period > 0; period /= 2) {
        const bool same = fours[8 + i - period] == low && fours[8 + i + kMore - period] == high;
        found.periods[i] = same ? period : found.periods[i];
      }
    }
    return found;
  }

  ZJ_TEAM static std::uint32_t& slot_of(Memory& memory, std::uint32_t hash) {
    return memory.slots[hash >> (32 - kSlotBits)];
  }
  ZJ_TEAM static std::uint32_t tag_of(std::uint32_t hash) {
    return low_bits(hash >> (32 - kSlotBits - kTagBits), kTagBits);
  }

  ZJ_TEAM static void enter(Memory& memory, const Positions& own, std::uint32_t position) {
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      const std::uint32_t rank = (kOrigin + position + i) ^ (kRound - 1);
      if (own.periods[i] == 0)
        raise_to(slot_of(memory, own.hashes[i]), (rank << kTagBits) | tag_of(own.hashes[i]));
    }
  }

  /// Replaces the links for which the table has one.
  ZJ_TEAM static void look_up(Memory& memory, const Positions& own, std::uint32_t position,
                              Links& links) {
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      const std::uint32_t entry = slot_of(memory, own.hashes[i]);
      const std::uint32_t distance = kOrigin + position + i - ((entry >> kTagBits) ^ (kRound - 1));
      const bool found =
          low_bits(entry, kTagBits) == tag_of(own.hashes[i]) && distance - 1 < kFarthest;
      links.distances[i] = found ? distance : links.distances[i];
    }
  }

  /// Its last step reads only the table, which the next round and the next tile do not write in
  /// their first.
  ZJ_TEAM static void link(Team& team, Memory& memory, const Block& block, std::uint32_t first,
                           std::uint32_t round) {
    const auto position_of = [&](std::uint32_t thread) { return first + round + (kEach * thread); };
    Own<Positions> own;
    Own<Links> links;
    team.each([&](std::uint32_t thread) {
      own[thread] = examine(memory, round + (kEach * thread));
      links[thread] = {};
      look_up(memory, own[thread], position_of(thread), links[thread]);
    });
    team.each([&](std::uint32_t thread) { enter(memory, own[thread], position_of(thread)); });
    team.apart([&](std::uint32_t thread) {
      if (position_of(thread) >= block.size) return;
      look_up(memory, own[thread], position_of(thread), links[thread]);
      std::uint64_t packed = 0;
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < kEach; ++i) {
        const std::uint32_t period = own[thread].periods[i];
        packed |= std::uint64_t{period != 0 ? period : links[thread].distances[i]} << (16 * i);
      }
      store(block.first_half() + (2 * position_of(thread)), packed);
    });
  }
};

}  // namespace zj::encode
