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
  static constexpr std::uint32_t kFarthest =
      Format::kFarthest > kBlockSize ? Links::kFar - 1 : Format::kFarthest;
  /// Whether a position that has no other link gets one to three bytes that stay the same from each
  /// word to the next, as those of sorted indices do. Only a repeated distance is cheap enough.
  static constexpr bool kHighBytes = Format::kRepeats;
  static_assert(kOrigin + kBlockSize <= 1U << (32 - kTagBits));
  static_assert(Format::kRemembered % kTile == 0 && Format::kRemembered <= 64 * kKiB);

 public:
  static constexpr const char* kName = "link";

  struct Memory {
    alignas(16) std::uint32_t slots[1U << kSlotBits];
    alignas(16) std::uint32_t tile[(kTile + (2 * kMargin)) / 4];
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    if (block.size == 0) return;
    const Window window = block.window();
    const bool planes = batch.options.bit_planes;
    const std::uint32_t recurring = planes ? 100 : sample(team, memory, window);
    const std::uint32_t hashed =
        planes ? batch.options.hashed_of_bytes : Format::hashed_bytes(recurring, batch.options);
    clear(team, memory);
    // Where nothing recurs nearby, the few links into earlier blocks are not worth their time.
    const bool remembers = recurring > 0 || Format::kFarthest < kBlockSize;
    for (std::uint32_t left = remembers ? least(window.history, Format::kRemembered) : 0; left > 0;
         left -= kTile) {
      stage(team, memory, window, 0 - left, kTile);
      enter_tile(team, memory, 0 - left, kTile, hashed);
    }
    // Most of a bit plane may be runs whatever the values are.
    const Weights weights =
        planes ? Weights{.run = 0, .literal = -1} : Weights{.run = 1, .literal = -9};
    Own<std::int32_t> scores;
    team.apart([&](std::uint32_t thread) { scores[thread] = 0; });
    for (std::uint32_t first = 0; first < block.size; first += kTile) {
      const std::uint32_t size = least(kTile, round_up(block.size - first, kRound));
      stage(team, memory, window, first, size);
      for (std::uint32_t round = 0; round < size; round += kRound) {
        link(team, memory, block, first, round, hashed, weights, scores);
      }
    }
    Own<std::int32_t> before;
    const std::int32_t score =
        team.scan(before, [&](std::uint32_t thread) { return scores[thread]; });
    serially(team, [&] {
      row.hashed_bytes = hashed;
      row.noisy = recurring < 30;
      row.effort = score < 0 ? batch.options.brief_effort : batch.options.effort;
    });
  }

 private:
  struct Each {
    std::uint32_t of[kEach];
  };

  /// Those of one thread. One in a run has a slot that no other of the warp's runs has, and an
  /// entry that leaves it as it is, so that no position needs a branch.
  struct Positions {
    Each slots;
    Each entries;
    /// The least distance so far, less one. At first it is small only in a run, and `kFarthest`
    /// stands for `kHighBytes`.
    Each nearest;
  };

  /// What a position in a run, and one without a link, add to a block's score, where any other adds
  /// one. A block that scores under zero gets the brief effort.
  struct Weights {
    std::int32_t run;
    std::int32_t literal;
  };

  struct alignas(2 * kEach) OwnLinks {
    std::uint32_t pairs[kEach / 2];
  };

  /// The percentage of positions in a sample whose four bytes recur. Where many do, more bytes must
  /// agree for a link: that leads to longer matches, and leaves fewer positions to try.
  ZJ_TEAM static std::uint32_t sample(Team& team, Memory& memory, Window window) {
    if (!Format::kCodesEntropy) return 100;
    constexpr std::uint32_t kSample = 4 * kKiB;
    // What `consider` makes of the last position of the sample, seen from the first.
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
        consider(own, look_up(memory, own));
        ZJ_UNROLL
        for (std::uint32_t i = 0; i < kEach; ++i) {
          const std::uint32_t nearest = own.nearest.of[i];
          const bool recurs = nearest < kSample || nearest - kBehind < kSample - 1;
          sum += own.entries.of[i] == 0 ? 0 : recurs ? 0x10001 : 1;
        }
      }
      return sum;
    });
    return ((100 * (counts >> 16U)) + 100) / (low_bits(counts, 16) + 1);
  }

  ZJ_TEAM static void clear(Team& team, Memory& memory) {
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t at = 16 * thread; at < 4U << kSlotBits; at += 16 * kThreads) {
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
    const std::uint32_t* words = memory.tile + ((kMargin + at - kLongestPeriod) / 4);
    const auto four_at = [&](std::uint32_t i) {
      return decode::shift_down(words[(i / 4) + 1], words[i / 4], 8 * i);
    };
    // A factor's low zeros shift the bytes that do not count out of the product.
    const std::uint32_t low_factor = hashed < 4 ? 0x9E377900U : 0x9E3779B1U;
    const std::uint32_t high_factor = hashed > 4 ? 0x85EBCA77U << (64 - (8 * hashed)) : 0;
    std::uint32_t hashes[kLongestPeriod + kEach];
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kLongestPeriod + kEach; ++i) {
      hashes[i] = (four_at(i) * low_factor) + (four_at(i + 4) * high_factor);
    }
    Positions found;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      const std::uint32_t hash = hashes[kLongestPeriod + i];
      std::uint32_t nearest = ~0U;
      ZJ_UNROLL
      for (std::uint32_t period = kLongestPeriod; period > 0; period /= 2) {
        if (hashes[kLongestPeriod + i - period] == hash) nearest = period - 1;
      }
      const bool in_run = nearest != ~0U;
      const std::uint32_t key = ((kOrigin + first + at + i) << kTagBits) |
                                low_bits(hash >> (32 - kSlotBits - kTagBits), kTagBits);
      found.slots.of[i] = in_run ? at / kEach % kWarp : hash >> (32 - kSlotBits);
      found.entries.of[i] = in_run ? 0 : key ^ kReversal;
      const std::uint32_t changes =
          (four_at(i) ^ four_at(i + 4)) | (four_at(i + 4) ^ four_at(i + 8));
      found.nearest.of[i] =
          kHighBytes && low_bits(changes, 24) == 0 ? least(nearest, kFarthest) : nearest;
    }
    return found;
  }

  ZJ_TEAM static void enter(Memory& memory, const Positions& own) {
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      raise_to(memory.slots[own.slots.of[i]], own.entries.of[i]);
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

  ZJ_TEAM static Each look_up(const Memory& memory, const Positions& own) {
    Each entries;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) entries.of[i] = memory.slots[own.slots.of[i]];
    return entries;
  }

  /// The difference of two keys is rotated, which makes it huge unless their tags are equal.
  ZJ_TEAM static void consider(Positions& own, const Each& entries) {
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kEach; ++i) {
      const std::uint32_t difference =
          (own.entries.of[i] ^ kReversal) - (entries.of[i] ^ kReversal) - (1U << kTagBits);
      own.nearest.of[i] =
          least(own.nearest.of[i], decode::shift_down(difference, difference, kTagBits));
    }
  }

  ZJ_TEAM static void link(Team& team, Memory& memory, const Block& block, std::uint32_t first,
                           std::uint32_t round, std::uint32_t hashed, Weights weights,
                           Own<std::int32_t>& scores) {
    Own<Positions> own;
    team.apart([&](std::uint32_t thread) {
      own[thread] = examine(memory, first, round + (kEach * thread), hashed);
    });
    // The other warps wait, so a turn does nothing but access the table.
    Own<Each> before;
    Own<Each> after;
    team.warp_by_warp([&](std::uint32_t thread) { before[thread] = look_up(memory, own[thread]); },
                      [&](std::uint32_t thread) { enter(memory, own[thread]); },
                      [&](std::uint32_t thread) { after[thread] = look_up(memory, own[thread]); });
    team.apart([&](std::uint32_t thread) {
      const std::uint32_t position = first + round + (kEach * thread);
      if (position >= block.size) return;
      consider(own[thread], before[thread]);
      consider(own[thread], after[thread]);
      OwnLinks links{};
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < kEach; ++i) {
        const std::uint32_t nearest = own[thread].nearest.of[i];
        const std::uint32_t fallback = kHighBytes && nearest == kFarthest ? 4 : 0;
        links.pairs[i / 2] |= (nearest < kFarthest ? nearest + 1 : fallback) << (16 * (i % 2));
        scores[thread] += nearest < kLongestPeriod ? weights.run
                          : nearest < kFarthest    ? 1
                                                   : weights.literal;
      }
      store(block.first_half() + (2 * position), links);
    });
  }
};

}  // namespace zj::encode
