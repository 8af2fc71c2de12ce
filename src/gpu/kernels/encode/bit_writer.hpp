// Writes bits upwards from the low end of a byte, as zstd and Deflate do, with all threads at once.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/copy.hpp"
#include "gpu/kernels/encode/window.hpp"

namespace zj::encode {

struct BitCounter {
  std::uint32_t bits = 0;

  ZJ_TEAM void put(std::uint32_t /*value*/, std::uint32_t count) { bits += count; }
};

/// One thread's bits. It may share its first and last words, whose free bits must be zeros.
class BitSink {
 public:
  ZJ_TEAM BitSink(std::uint32_t* words, std::uint32_t position)
      : words_(words), first_(position / 32), next_(first_), count_(position % 32) {}

  /// `value` has no more than `count` bits, which are at most 32.
  ZJ_TEAM void put(std::uint32_t value, std::uint32_t count) {
    held_ |= std::uint64_t{value} << count_;
    count_ += count;
    if (count_ < 32) return;
    if (next_ == first_) {
      set_bits(words_[next_], held_);
    } else {
      words_[next_] = held_;
    }
    ++next_;
    held_ >>= 32U;
    count_ -= 32;
  }

  ZJ_TEAM void finish() {
    if (held_ != 0) set_bits(words_[next_], held_);
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t position() const { return (32 * next_) + count_; }

 private:
  std::uint32_t* words_;
  std::uint32_t first_;
  std::uint32_t next_;
  std::uint32_t count_;
  std::uint64_t held_ = 0;
};

/// Every thread has a copy. What passes the room is counted, and not written.
class BitWriter {
 public:
  /// `bytes` is aligned, and has a word more than `room`.
  ZJ_TEAM BitWriter(std::uint8_t* bytes, std::uint32_t room) : bytes_(bytes), room_(room) {}

  /// Appends what each thread puts, in the order of the threads. `produce(thread, sink)` is called
  /// twice, and must put the same.
  ZJ_TEAM void write(Team& team, auto produce) {
    const auto count = [&](std::uint32_t thread) {
      BitCounter counter;
      produce(thread, counter);
      return counter.bits;
    };
    write_counted(team, count, produce);
  }

  /// Likewise, where `count(thread)` knows the number of bits.
  ZJ_TEAM void write_counted(Team& team, auto count, auto produce) {
    Own<std::uint32_t> own;
    Own<std::uint32_t> before;
    const std::uint32_t start = position_;
    position_ +=
        team.scan(before, [&](std::uint32_t thread) { return own[thread] = count(thread); });
    if (size() > room_) return;
    auto* words = reinterpret_cast<std::uint32_t*>(bytes_);
    team.each([&](std::uint32_t thread) {
      const std::uint32_t byte = ceil_div(start, 8U) + thread;
      if (byte / 4 == start / 32) bytes_[byte] = 0;
      const std::uint32_t begin = start + before[thread];
      const std::uint32_t last = (begin + own[thread]) / 32;
      if (last != begin / 32) words[last] = 0;
    });
    team.each([&](std::uint32_t thread) {
      if (own[thread] == 0) return;
      BitSink sink(words, start + before[thread]);
      produce(thread, sink);
      sink.finish();
    });
  }

  /// Moves to the next whole byte, and then past so many, which the caller writes before or after
  /// all else. Returns where they start.
  ZJ_TEAM std::uint32_t skip(std::uint32_t count) {
    const std::uint32_t start = size();
    position_ = 8 * (start + count);
    return start;
  }

  /// From the next whole byte on.
  ZJ_TEAM void copy(Team& team, const std::uint8_t* from, std::uint32_t count) {
    const std::uint32_t start = skip(count);
    if (size() <= room_) decode::copy_bytes(team, bytes_ + start, from, count);
  }

  [[nodiscard]] ZJ_TEAM std::uint8_t* bytes() const { return bytes_; }
  [[nodiscard]] ZJ_TEAM std::uint32_t position() const { return position_; }
  [[nodiscard]] ZJ_TEAM std::uint32_t size() const { return ceil_div(position_, 8U); }

 private:
  std::uint8_t* bytes_;
  std::uint32_t room_;
  std::uint32_t position_ = 0;
};

}  // namespace zj::encode
