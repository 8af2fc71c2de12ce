// What the host asks of the native encoders, and the memory that they need.
//
// They write LZ4 blocks, zstd frames that state their size, and raw Deflate. The bytes of a stream
// depend only on its values and the options. Inputs and outputs may have any alignment, and inputs
// any size from 0 to `decode::kLargestStream`. Every status is 0.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/kernels/decode/load.hpp"

namespace zj::encode {

struct Options {
  /// LZ4, zstd or Deflate.
  DeviceCodec codec = DeviceCodec::lz4;
  /// How hard to look for matches. With 0, the values are stored as they are.
  std::uint8_t effort = 1;
  /// The same for a block that will keep many literals, of whose size better matches save little.
  std::uint8_t brief_effort = effort;
  /// Whether the values are bit-shuffled. No sample then speaks for a whole block.
  bool bit_planes = false;
  /// How many bytes must agree for a link in bit planes, and at least under zstd in other bytes.
  std::uint8_t hashed_of_bytes = 6;
  /// As in `Level`, but at most 8.
  std::uint8_t element_size = 1;
  /// Distances at which the values may repeat, or 0: in bytes of a stream, the strides of the two
  /// innermost axes of a chunk that are 4 KiB or more. The search alone misses much of a plane of
  /// labels that is only like the one before.
  std::uint32_t strides[2] = {};
};

/// A level as a codec's metadata gives it.
struct Level {
  /// zstd's or zlib's level, LZ4's acceleration, or Blosc's `clevel`.
  int value = 0;
  bool of_blosc = false;
  /// Blosc's. After a bit shuffle matches matter less, and the encoders reach a higher level.
  Shuffle shuffle = Shuffle::none;
  /// In a stream: 1 after any shuffle.
  std::uint64_t element_size = 1;
  /// Of the longest stream. The higher level is reached only in those of one block.
  std::uint64_t stream_size = 0;
};

Options options_of(DeviceCodec codec, Level level);

/// Whether there is an encoder, and it takes at most 1.1 times the space that the codec's own
/// library takes at that level. That is never so for lz4hc, which the caller must tell from LZ4.
bool matches_reference(DeviceCodec codec, Level level);

/// The room that the output of a stream must have. All of it may be overwritten.
std::size_t output_bound(DeviceCodec codec, std::size_t size);

/// Scratch starts at a multiple of 16, and may hold anything.
std::size_t scratch_size(const Options& options, const StreamLoad& load);

}  // namespace zj::encode
