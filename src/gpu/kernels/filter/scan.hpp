// Running sums along rows, in place. A row of integers is cut into segments, each the work of one
// group of threads: a first launch totals them, and a second scans each from the totals before it.
// A row of floats is one segment, which one thread sums in order. With a stride, a row is that many
// interleaved lanes, each of which is summed alone. Short rows of integers share a segment, in
// which each lane is the work of one thread.
//
// `each(work)` runs `work(thread)` on every thread of the group, and waits for them all.
#pragma once

#include "gpu/kernels/place/placement.hpp"

namespace zj {

struct ScanSegment {
  /// Aligned to the type's size.
  Address data;
  /// A 64-bit word for each segment of the row.
  Address totals;
  /// Of the words in a lane, which are `stride` apart.
  std::uint32_t count;
  std::uint32_t stride;
  /// The number of whole rows, or 0 for a part of one lane.
  std::uint32_t rows;
  /// Among the row's segments.
  std::uint16_t index;
  bool last;
  Number type;
};

inline constexpr std::uint32_t kScanThreads = 256;
/// Each segment adds up all the totals before it.
inline constexpr std::uint32_t kMostScanSegments = 1024;

namespace scan {

inline constexpr std::uint32_t kPerThread = 8;
inline constexpr std::uint32_t kStrip = kPerThread * kScanThreads;
inline constexpr std::uint32_t kFan = 16;
static_assert(kFan * kFan == kScanThreads);

/// Shared by a group. The extra word in each run spreads the threads over the banks.
struct Memory {
  std::uint64_t values[kScanThreads][kPerThread + 1];
  std::uint64_t sums[kFan][kFan + 1];
  std::uint64_t fans[kFan];
  std::uint64_t carry;

  ZJ_HOST_DEVICE std::uint64_t& value(std::uint32_t i) {
    return values[i / kPerThread][i % kPerThread];
  }
  ZJ_HOST_DEVICE std::uint64_t& sum(std::uint32_t thread) {
    return sums[thread / kFan][thread % kFan];
  }
};

template <class Word>
struct Lane {
  Word* first;
  std::uint32_t stride;

  ZJ_HOST_DEVICE Word& operator[](std::uint32_t i) const {
    return first[std::uint64_t{i} * stride];
  }
  ZJ_HOST_DEVICE Lane from(std::uint32_t i) const { return {&(*this)[i], stride}; }
};

/// Replaces each of `kFan` words by `start` plus those before it, and returns the total.
ZJ_HOST_DEVICE inline std::uint64_t scan_fan(std::uint64_t* words, std::uint64_t start) {
  for (std::uint32_t i = 0; i < kFan; ++i) {
    const std::uint64_t word = words[i];
    words[i] = start;
    start += word;
  }
  return start;
}

/// Adds the threads' sums to the carry. What came before a thread is then its sum plus its fan's.
template <class Each>
ZJ_HOST_DEVICE void combine(Memory& memory, Each each) {
  each([&](std::uint32_t thread) {
    if (thread < kFan) memory.fans[thread] = scan_fan(memory.sums[thread], 0);
  });
  each([&](std::uint32_t thread) {
    if (thread == 0) memory.carry = scan_fan(memory.fans, memory.carry);
  });
}

/// Sets the carry to the sum of `count` words.
template <class Word, class Each>
ZJ_HOST_DEVICE void total(Lane<Word> words, std::uint32_t count, Memory& memory, Each each) {
  each([&](std::uint32_t thread) {
    std::uint64_t sum = 0;
    for (std::uint32_t i = thread; i < count; i += kScanThreads) sum += words[i];
    memory.sum(thread) = sum;
    if (thread == 0) memory.carry = 0;
  });
  combine(memory, each);
}

template <class Word, class Each>
ZJ_HOST_DEVICE void scan_integers(Lane<Word> words, std::uint32_t count, Memory& memory,
                                  Each each) {
  each([&](std::uint32_t thread) {
    for (std::uint32_t k = 0; k < kPerThread; ++k) {
      const std::uint32_t i = (k * kScanThreads) + thread;
      memory.value(i) = i < count ? words[i] : 0;
    }
  });
  each([&](std::uint32_t thread) {
    std::uint64_t* own = memory.values[thread];
    for (std::uint32_t k = 1; k < kPerThread; ++k) own[k] += own[k - 1];
    memory.sum(thread) = own[kPerThread - 1];
  });
  combine(memory, each);
  each([&](std::uint32_t thread) {
    for (std::uint32_t i = thread; i < count; i += kScanThreads) {
      const std::uint32_t owner = i / kPerThread;
      words[i] = static_cast<Word>(memory.value(i) + memory.sum(owner) + memory.fans[owner / kFan]);
    }
  });
}

template <class Word, class Each>
ZJ_HOST_DEVICE void scan_floats(Lane<Word> words, std::uint32_t count, Number type, bool first,
                                Memory& memory, Each each) {
  each([&](std::uint32_t thread) {
    for (std::uint32_t i = thread; i < count; i += kScanThreads) {
      memory.value(i) = filter::widen(type, words[i]);
    }
  });
  each([&](std::uint32_t thread) {
    if (thread != 0) return;
    // Adding to -0 keeps the first value whatever its sign.
    std::uint64_t sum = first ? filter::kSign : memory.carry;
    for (std::uint32_t i = 0; i < count; ++i) {
      memory.value(i) = sum = filter::add(type, sum, memory.value(i));
    }
    memory.carry = sum;
  });
  each([&](std::uint32_t thread) {
    for (std::uint32_t i = thread; i < count; i += kScanThreads) {
      words[i] = static_cast<Word>(filter::narrow(Number::f64, type, memory.value(i)));
    }
  });
}

/// It loads several words before it stores any, so that their latencies overlap.
template <class Word>
ZJ_HOST_DEVICE void scan_lane(Lane<Word> words, std::uint32_t count) {
  Word sum = 0;
  for (std::uint32_t at = 0; at < count; at += kPerThread) {
    Word loaded[kPerThread];
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kPerThread; ++k) loaded[k] = at + k < count ? words[at + k] : 0;
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kPerThread; ++k) {
      sum = static_cast<Word>(sum + loaded[k]);
      if (at + k < count) words[at + k] = sum;
    }
  }
}

template <class Word, class Each>
ZJ_HOST_DEVICE void run(const ScanSegment& segment, bool totalling, Memory& memory, Each each) {
  const std::uint32_t stride = segment.stride;
  const Lane<Word> words{reinterpret_cast<Word*>(segment.data.get()), stride};
  const Lane<std::uint64_t> totals{reinterpret_cast<std::uint64_t*>(segment.totals.get()), 1};
  if (segment.rows > 0) {
    if (totalling) return;
    each([&](std::uint32_t thread) {
      for (std::uint32_t lane = thread; lane < segment.rows * stride; lane += kScanThreads) {
        Word* row = &words[lane / stride * segment.count];
        scan_lane(Lane<Word>{row + (lane % stride), stride}, segment.count);
      }
    });
    return;
  }
  if (totalling) {
    if (segment.last) return;
    total(words, segment.count, memory, each);
    each([&](std::uint32_t thread) {
      if (thread == 0) totals[segment.index] = memory.carry;
    });
    return;
  }
  total(totals, segment.index, memory, each);
  for (std::uint32_t at = 0; at < segment.count; at += kStrip) {
    const std::uint32_t count = segment.count - at < kStrip ? segment.count - at : kStrip;
    if (is_float(segment.type)) {
      scan_floats(words.from(at), count, segment.type, at == 0, memory, each);
    } else {
      scan_integers(words.from(at), count, memory, each);
    }
  }
}

}  // namespace scan

/// One group's work. Every segment must have been through this `totalling` before any is without.
template <class Each>
ZJ_HOST_DEVICE void scan_segment(const ScanSegment& segment, bool totalling, scan::Memory& memory,
                                 Each each) {
  const unsigned size = number_size(segment.type);
  if (size == 1) scan::run<std::uint8_t>(segment, totalling, memory, each);
  if (size == 2) scan::run<std::uint16_t>(segment, totalling, memory, each);
  if (size == 4) scan::run<std::uint32_t>(segment, totalling, memory, each);
  if (size == 8) scan::run<std::uint64_t>(segment, totalling, memory, each);
}

}  // namespace zj
