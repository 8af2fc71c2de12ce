// What the host knows of the streams of one call, and the scratch that they need.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gpu/kernels/decode/stream.hpp"

namespace zj {

/// Streams of one codec that one call takes, by their decoded sizes.
struct StreamLoad {
  std::size_t count = 0;
  std::size_t largest = 0;
  std::size_t total = 0;

  void add(std::size_t size) {
    ++count;
    largest = std::max(largest, size);
    total += size;
  }
};

namespace decode {

/// Which streams are split among many teams, and how.
struct Splitting {
  /// The decoded size from which they are.
  std::size_t least_size = kLargestStream + 1;
  /// About the most output of one round.
  std::size_t window = 4 * kMiB;
  /// A stream that grew when it was encoded is little but a copy, and must have this size too.
  std::size_t least_grown_size = 0;
  /// Likewise one that shrank sixteenfold, which is little but long matches.
  std::size_t least_shrunk_size = 0;

  [[nodiscard]] ZJ_HOST_DEVICE bool takes(std::size_t size, std::size_t stored) const {
    if (stored > size + (size / 256) && size < least_grown_size) return false;
    if (stored < size / 16 && size < least_shrunk_size) return false;
    return size >= least_size && size <= kLargestStream && stored <= kLargestStream;
  }
};

/// What is fastest for a codec, in a read of so many bytes.
Splitting splitting_of(DeviceCodec codec, std::size_t read_size = 0);

}  // namespace decode

struct DecodeLoad {
  DeviceCodec codec;
  decode::Splitting splitting = decode::splitting_of(codec);
  StreamLoad all;
  /// The part of them that is split, and its stored bytes.
  StreamLoad split;
  std::size_t split_stored = 0;

  /// Must be given each stream's capacity and input size, as the table has them.
  void add(std::size_t size, std::size_t stored) {
    all.add(size);
    if (!splitting.takes(size, stored)) return;
    split.add(size);
    split_stored += stored;
  }
};

namespace decode {

/// For the native decoders: up to half the output of short streams, unless they are tiny, and a
/// little over three times that of split ones.
std::size_t scratch_size(const DecodeLoad& load);

}  // namespace decode
}  // namespace zj
