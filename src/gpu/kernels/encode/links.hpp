// Gives each position of a block a link: the distance to an earlier one that seems to start with
// the same bytes, or 0. Links that are followed one after another make a hash chain.
//
// The warps take turns at a hash table, each with a group of positions. A slot keeps the first
// position of the latest group, whatever the order of the threads. So a position links to the first
// of its kind in its own group, and that one to an earlier group. Runs of a short period link to
// their own last period, and stay out of the table: what remains of labels and masks are the edges.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {

template <class Format>
class FindLinks {
  static constexpr std::uint32_t kEach = Format::kLinksPerThread;
  static constexpr std::uint32_t kGroup = kEach * kWarp;
  static constexpr std::uint32_t kRound = kEach * kThreads;
  static constexpr std::uint32_t kTile = 8 * kKiB;
  static constexpr std::uint32_t kMargin = 16;
  static constexpr std::uint32_t kSlotBits = 13;
  /// A key is a position, and so many further bits of its hash.
  static constexpr std::uint32_t kTagBits = 14;
  /// Turns a key into an entry and back. The greatest entry is the one to keep.
  static constexpr std::uint32_t kReversal = (kGroup - 1) << kTagBits;
  /// Added to positions, so that an empty slot is too far from all.
  static constexpr std::uint32_t kOrigin = 128 * kKiB;
  static constexpr std::uint32_t kFarthest = Format::kFarthest < 65535 ? Format::kFarthest : 65535;
  static_assert(kOrigin + kBlockSize <= 1U << (32 - kTagBits));
  static_assert(Format::kRemembered % kTile == 0 && Format::kRemembered <= 64 * kKiB);

 public:
  static constexpr const char* kName = "link";

  struct Memory {
    alignas(16) std::uint32_t slots[1U << kSlotBits];
    alignas(16) std::uint32_t tile[(kTile + (2 * kMargin)) / 4];
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& /*batch*/,
                          const Block& block, Block& row) {
    if (block.size == 0) return;
    const Window window = block.window();
    const std::uint32_t hashed = choose_hashed(team, memory, window);
    clear(team, memory);
    for (std::uint32_t left = least(window.history, Format::kRemembered); left > 0; left -= kTile) {
      stage(team, memory, window, 0 - left, kTile);
      enter_tile(team, memory, 0 - left, kTile, hashed);
    }
    for (std::uint32_t first = 0; first < block.size; first += kTile) {
      const std::uint32_t size = least(kTile, round_up(block.size - first, kRound));
      stage(team, memory, window, first, size);
      for (std::uint32_t round = 0; round < size; round += kRound) {
        link(team, memory, block, first, round, hashed);
      }
    }
    serially(team, [&] { row.hashed_bytes = hashed; });
  }

 private:
  /// Those of one thread.
  struct Positions {
    std::uint32_t slots[kEach];
    std::uint32_t keys[kEach];
    /// The least distance so far, less one. At first it is small only in a run.
    std::uint32_t nearest[kEach];
    bool in_run[kEach];
  };

  struct alignas(2 * kEach) Links {
    std::uint32_t pairs[kEach / 2];
  };

  /// How many bytes must agree for a link, by a sample of the block. Where four bytes often recur,
  /// more lead to longer matches, and leave fewer positions to try.
  ZJ_TEAM static std::uint32_t choose_hashed(Team& team, Memory& memory, Window window) {
    if (Format::hashed_bytes(0) == Format::hashed_bytes(100)) return Format::hashed_bytes(0);
    constexpr std::uint32_t kSample = 4 * kKiB;
    // What `look_up` makes of the last position of the sample, seen from the first.
    constexpr std::uint32_t kBehind = (1U << (32 - kTagBits)) - kSample;
    clear(team, memory);
    stage(team, memory, window, (window.size - least(window.size, kSample)) / 2, kSample);
    enter_tile(team, memory, 0, kSample, 4);
    // The low half counts the positions outside runs, and the high half those that recur.
    Own<std::uint32_t> before;
    const std::uint32_t counts = team.scan(before, [&](std::uint32_t thread) {
      std::uint32_t sum = 0;
      ZJ_NO_UNROLL
      for (std::uint32_t at = kEach * thread; at < kSample; at += kRound) {
        Positions own = examine(memory, 0, at, 4);
        look_up(memory, own);
        ZJ_UNROLL
        for (std::uint32_t i = 0; i < kEach; ++i) {
          const bool recurs = own.nearest[i] < kSample || own.nearest[i] - kBehind < kSample - 1;
          sum += own.in_run[i] ? 0 : recurs ? 0x10001 : 1;
        }
      }
      return sum;
    });
    return Format::hashed_bytes(100 * (counts >> 16U) / (low_bits(counts, 16) + 1));
  }

  ZJ_TEAM static void clear(Team& team, Memory& memory) {
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t at = 16 * thread; at < sizeof(memory.slots); at += 16 * kThreads) {
        store(reinterpret_cast<std::uint8_t*>(memory.slots) + at, Quad{});
      }
    });
  }

  ZJ_TEAM static void stage(Team& team, Memory& memory, Window window, std::uint32_t first,
                            std::uint32_t size) {
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t at = 16 * thread; at < size + (2 * kMargin); at += 16 * kThreads) {
        store(reinterpret_cast<std::uint8_t*>(memory.tile) + at,
              as_quad(window.words_at<2>(first + at - kMargin)));
      }
    });
  }

  /// The positions from `at` in a tile that starts at `first`.
  ZJ_TEAM static Positions examine(const Memory& memory, std::uint32_t first, std::uint32_t at,
                                   std::uint32_t hashed) {
    // Two words, which may overlap, have the hashed bytes at each position from eight before the first.
    const std::uint32_t* words = memory.tile + ((kMargin + at - 8) / 4);
    const std::uint32_t mask = hashed == 3 ? 0xFFFFFF : ~0U;
    const std::uint32_t more = hashed > 4 ? ~0U : 0;
    std::uint32_t fours[8 + kEach + 4];
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < 8 + kEach + 4; ++i) {
      fours[i] = decode::shift_down(words[(i / 4) + 1], words[i / 4], 8 * i);
      if (Format::kShortest < 4) fours[i] &= mask;
    }
    const bool eight = Format::hashed_bytes(100) == 8 && hashed == 8;
    const auto second = [&](const std::uint32_t* four) { return eight ? four[4] : four[1]; };
    Positions found;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      const std::uint32_t* own = fours + 8 + i;
      const std::uint32_t hash = (own[0] * 0x9E3779B1U) + (second(own) * (more & 0x85EBCA76U));
      found.slots[i] = hash >> (32 - kSlotBits);
      found.keys[i] = ((kOrigin + first + at + i) << kTagBits) |
                      low_bits(hash >> (32 - kSlotBits - kTagBits), kTagBits);
      found.nearest[i] = ~0U;
      ZJ_UNROLL
      for (std::uint32_t period = 8; period > 0; period /= 2) {
        const std::uint32_t* earlier = own - period;
        if (earlier[0] == own[0] && (more == 0 || second(earlier) == second(own)))
          found.nearest[i] = period - 1;
      }
      found.in_run[i] = found.nearest[i] != ~0U;
    }
    return found;
  }

  ZJ_TEAM static void enter(Memory& memory, const Positions& own) {
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      if (!own.in_run[i]) raise_to(memory.slots[own.slots[i]], own.keys[i] ^ kReversal);
    }
  }

  ZJ_TEAM static void enter_tile(Team& team, Memory& memory, std::uint32_t first,
                                 std::uint32_t size, std::uint32_t hashed) {
    team.each([&](std::uint32_t thread) {
      ZJ_NO_UNROLL
      for (std::uint32_t at = kEach * thread; at < size; at += kRound) {
        enter(memory, examine(memory, first, at, hashed));
      }
    });
  }

  /// The difference of two keys is rotated, which makes it huge unless their tags are equal.
  ZJ_TEAM static void look_up(const Memory& memory, Positions& own) {
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      const std::uint32_t difference =
          own.keys[i] - (1U << kTagBits) - (memory.slots[own.slots[i]] ^ kReversal);
      own.nearest[i] = least(own.nearest[i], decode::shift_down(difference, difference, kTagBits));
    }
  }

  ZJ_TEAM static void link(Team& team, Memory& memory, const Block& block, std::uint32_t first,
                           std::uint32_t round, std::uint32_t hashed) {
    Own<Positions> own;
    team.apart([&](std::uint32_t thread) {
      own[thread] = examine(memory, first, round + (kEach * thread), hashed);
    });
    const auto look = [&](std::uint32_t thread) { look_up(memory, own[thread]); };
    team.warp_by_warp(look, [&](std::uint32_t thread) { enter(memory, own[thread]); }, look);
    team.apart([&](std::uint32_t thread) {
      const std::uint32_t position = first + round + (kEach * thread);
      if (position >= block.size) return;
      Links links{};
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < kEach; ++i) {
        const std::uint32_t nearest = own[thread].nearest[i];
        links.pairs[i / 2] |= (nearest < kFarthest ? nearest + 1 : 0) << (16 * (i % 2));
      }
      store(block.first_half() + (2 * position), links);
    });
  }
};

}  // namespace zj::encode
