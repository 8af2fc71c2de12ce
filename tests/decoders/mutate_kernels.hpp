// Damages streams and judges their outputs on the GPU, so that neither crosses the bus.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "gpu/kernels/decode/stream_table.hpp"

namespace zj::test {

/// What fills all memory that a decoder must not write.
inline constexpr std::uint8_t kUntouched = 0xC3;

/// Makes `size` bytes at `to` from a valid stream, by replacing some bytes and then flipping bits.
struct Damage {
  static constexpr std::uint32_t kNoise = 256;
  static constexpr std::uint32_t kMostFlips = 3;

  const std::uint8_t* from;
  std::uint8_t* to;
  std::uint32_t size;
  std::uint32_t at;
  std::uint32_t removed;
  std::uint32_t inserted;
  /// The inserted byte, or from `kNoise` on the seed of many.
  std::uint32_t filling;
  std::uint32_t flip_count;
  std::uint32_t flipped_bits[kMostFlips];
};

cudaError_t launch_damage(const Damage* damages, std::size_t count);

/// Results of one decoder. The output of stream `i` lies in the `i`th slot, with guards around it.
struct SlottedResults {
  StreamTable table;
  const std::uint8_t* slots;
};

enum Fault : std::uint8_t {
  kStatusesDiffer = 1,
  kSizesDiffer = 2,
  kBytesDiffer = 4,
  kGuardBroken = 8,
};

/// Adds each stream's `Fault`s to its word. Slots start at multiples of 16, and a stream has the
/// same place in both of its own.
cudaError_t launch_compare(const SlottedResults& one, const SlottedResults& other,
                           std::size_t slot_size, std::uint32_t* faults, std::size_t count);

}  // namespace zj::test
