// XXH64 with seed 0, whose low half ends a zstd frame.
//
// Its four lanes are all that can run side by side, so a stream takes as long as a lane's chain of
// dependent instructions. Four threads run those chains, and the other warps do everything else.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"

namespace zj::decode::xxh64 {

inline constexpr std::uint64_t kPrime1 = 0x9E3779B185EBCA87U;
inline constexpr std::uint64_t kPrime2 = 0xC2B2AE3D27D4EB4FU;
inline constexpr std::uint64_t kPrime3 = 0x165667B19E3779F9U;
inline constexpr std::uint64_t kPrime4 = 0x85EBCA77C2B2AE63U;
inline constexpr std::uint64_t kPrime5 = 0x27D4EB2F165667C5U;
inline constexpr std::uint32_t kLanes = 4;
inline constexpr std::uint32_t kStripe = 32;

ZJ_TEAM std::uint64_t rotate(std::uint64_t value, unsigned bits) {
  return (value << bits) | (value >> (64 - bits));
}

ZJ_TEAM std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
  return rotate(state + (word * kPrime2), 31) * kPrime1;
}

ZJ_TEAM std::uint64_t start(std::uint32_t lane) {
  if (lane < 2) return lane == 0 ? kPrime1 + kPrime2 : kPrime2;
  return lane == 2 ? 0 : 0 - kPrime1;
}

/// `lanes` have mixed in every whole stripe of `data`.
ZJ_TEAM std::uint32_t finish(const std::uint64_t* lanes, const std::uint8_t* data,
                             std::uint64_t size) {
  std::uint64_t hash = kPrime5;
  if (size >= kStripe) {
    hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (std::uint32_t i = 0; i < kLanes; ++i)
      hash = ((hash ^ mix(0, lanes[i])) * kPrime1) + kPrime4;
  }
  hash += size;
  std::uint64_t at = size / kStripe * kStripe;
  for (; size - at >= 8; at += 8) {
    hash = (rotate(hash ^ mix(0, load_le<std::uint64_t>(data + at)), 27) * kPrime1) + kPrime4;
  }
  if (size - at >= 4) {
    hash = (rotate(hash ^ (load_le<std::uint32_t>(data + at) * kPrime1), 23) * kPrime2) + kPrime3;
    at += 4;
  }
  for (; at < size; ++at) hash = rotate(hash ^ (data[at] * kPrime5), 11) * kPrime1;
  hash = (hash ^ (hash >> 33U)) * kPrime2;
  hash = (hash ^ (hash >> 29U)) * kPrime3;
  return static_cast<std::uint32_t>(hash ^ (hash >> 32U));
}

/// From one rotation of a lane to the next: `rotate((lane * kPrime1) + product, 31)`. In this form
/// it is three multiply-adds and two shifts, without an addition of its own.
ZJ_TEAM std::uint64_t advance(std::uint64_t lane, std::uint64_t product) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  const auto high = [](std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); };
  const auto join = [](std::uint64_t upper, std::uint32_t lower) { return (upper << 32U) | lower; };
  const std::uint32_t upper =
      add_product(add_product(high(product), low(lane), high(kPrime1)), high(lane), low(kPrime1));
  const std::uint64_t sum = (std::uint64_t{low(lane)} * low(kPrime1)) + join(upper, low(product));
  return join(shift_up(high(sum), low(sum), 31), shift_up(low(sum), high(sum), 31));
}

class Hasher {
  /// A batch has a stripe for each thread but those of the first warp.
  static constexpr std::uint32_t kBatch = kThreads - kWarp;
  /// A lane loads so many products before it needs them.
  static constexpr std::uint32_t kAhead = 4;
  /// Undoes the multiplication that `advance` begins with.
  static constexpr std::uint64_t kInverse1 = 0x887493432BADB37U;
  static_assert(kInverse1 * kPrime1 == 1);

  /// Each word times `kPrime2`. The padding puts the lanes in different banks.
  struct alignas(16) Products {
    std::uint64_t of_lane[kLanes][kBatch + kAhead + 2];
  };

 public:
  struct Memory {
    /// One batch is filled while the other is hashed.
    Products batches[2];
    std::uint64_t lanes[kLanes];
  };

  /// One thread calls `take(digest)`.
  ZJ_TEAM static void hash(Team& team, Memory& memory, Input input, auto take) {
    const std::uint32_t stripes = input.size / kStripe;
    Own<std::uint64_t> lanes;
    team.each([&](std::uint32_t thread) {
      lanes[thread] = start(thread) * kInverse1;
      multiply(input, 0, thread, memory.batches[0]);
    });
    for (std::uint32_t first = 0, turn = 0; first < stripes; first += kBatch, turn ^= 1U) {
      team.each([&](std::uint32_t thread) {
        multiply(input, first + kBatch, thread, memory.batches[turn ^ 1U]);
        if (thread >= kLanes) return;
        lanes[thread] = run_lane(lanes[thread], memory.batches[turn].of_lane[thread],
                                 least(kBatch, stripes - first));
      });
    }
    team.each([&](std::uint32_t thread) {
      if (thread < kLanes) memory.lanes[thread] = lanes[thread] * kPrime1;
    });
    serially(team, [&] { take(finish(memory.lanes, input.data, input.size)); });
  }

 private:
  ZJ_TEAM static void multiply(Input input, std::uint32_t first, std::uint32_t thread,
                               Products& products) {
    if (thread < kWarp || first + thread - kWarp >= input.size / kStripe) return;
    const std::uint32_t stripe = thread - kWarp;
    const auto skew = static_cast<std::int32_t>(misalignment(input.data, 4));
    const std::int32_t at = static_cast<std::int32_t>((first + stripe) * kStripe) - skew;
    std::uint32_t words[(kStripe / 4) + 1];
    const bool inside = skew == 0 || holds(input, at, sizeof(words));
    words[0] = inside ? load<std::uint32_t>(input.data + at) : edge_word(input, at);
    ZJ_UNROLL
    for (std::int32_t i = 1; i < 8; ++i) words[i] = load<std::uint32_t>(input.data + at + (4 * i));
    words[8] = skew == 0 ? 0
               : inside  ? load<std::uint32_t>(input.data + at + kStripe)
                         : edge_word(input, at + static_cast<std::int32_t>(kStripe));
    ZJ_UNROLL
    for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
      const std::uint32_t* own = words + (2 * lane);
      const std::uint64_t high = shift_down(own[2], own[1], 8 * skew);
      products.of_lane[lane][stripe] =
          ((high << 32U) | shift_down(own[1], own[0], 8 * skew)) * kPrime2;
    }
  }

  ZJ_TEAM static std::uint64_t run_lane(std::uint64_t lane, const std::uint64_t* products,
                                        std::uint32_t count) {
    constexpr std::uint32_t kTurn = kBatch / 2;
    const std::uint64_t* end = products + count;
    std::uint64_t ahead[kAhead];
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kAhead; ++i) ahead[i] = products[i];
    ZJ_NO_UNROLL
    for (std::uint32_t turns = count / kTurn; turns > 0; --turns, products += kTurn) {
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < kTurn; ++i) {
        lane = advance(lane, ahead[i % kAhead]);
        ahead[i % kAhead] = products[i + kAhead];
      }
    }
    for (; products < end; ++products) lane = advance(lane, *products);
    return lane;
  }
};

}  // namespace zj::decode::xxh64
