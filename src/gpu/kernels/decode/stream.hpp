// What every native decoder takes and gives.
//
// Whatever its input holds, a decoder reads only its input and its output, writes only its output
// and its scratch, and takes time in proportion to their sizes. None needs any alignment.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/portable.hpp"
#include "codec/streams.hpp"

namespace zj {

using DeviceCodec = StreamCodec;

namespace decode {

/// No input and no output may be larger.
inline constexpr std::uint32_t kLargestStream = (512 * kMiB) - 1;

enum class Status : std::int32_t {
  ok,
  malformed,
  /// The output does not fit.
  too_long,
  /// The format forbids it, in a way that its reference decoder may overlook.
  irregular,
};

struct Input {
  const std::uint8_t* data;
  std::uint32_t size;

  /// `length` bytes from `at`, which the caller has checked.
  [[nodiscard]] ZJ_HOST_DEVICE Input part(std::uint32_t at, std::uint32_t length) const {
    return {.data = data + at, .size = length};
  }
  [[nodiscard]] ZJ_HOST_DEVICE Input from(std::uint32_t at) const { return part(at, size - at); }
};

struct Output {
  std::uint8_t* data;
  std::uint32_t capacity;
  /// Decoded so far. The bytes behind those may be overwritten too.
  std::uint32_t size = 0;
};

/// Holds zstd's sequences. It has room for at least one, and more makes fewer rounds.
struct Scratch {
  std::uint64_t* data;
  std::uint32_t room;
};

}  // namespace decode
}  // namespace zj
