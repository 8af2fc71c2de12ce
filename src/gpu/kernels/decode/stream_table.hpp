// A wave's compressed streams as the device sees them, and the steps that follow their decoding.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/framing/stream_frame.hpp"
#include "gpu/kernels/decode/stream.hpp"

namespace zj {

/// Parallel arrays in device memory, in the form that nvCOMP takes.
struct StreamTable {
  const std::uint8_t* const* inputs;
  const std::size_t* input_sizes;
  std::uint8_t* const* outputs;
  const std::size_t* capacities;
  std::size_t* decoded_sizes;
  /// 0 for success.
  std::int32_t* statuses;

  /// How many bytes of a stream's output may be read, whatever its decoder reported.
  [[nodiscard]] ZJ_HOST_DEVICE std::size_t valid_size(std::size_t stream) const {
    return statuses[stream] == 0 && decoded_sizes[stream] <= capacities[stream]
               ? decoded_sizes[stream]
               : 0;
  }
};

/// The same for streams that are to be compressed.
struct EncodeTable {
  const std::uint8_t* const* inputs;
  const std::size_t* input_sizes;
  std::uint8_t* const* outputs;
  std::size_t* output_sizes;
  std::int32_t* statuses;
};

inline constexpr std::int32_t kBadChecksum = 13;

/// Sets a stream's status to `kBadChecksum` unless its output has this digest. A table has a row
/// for each part of the stream, in order.
struct Check {
  static constexpr std::uint32_t kPart = 128 * kKiB;

  /// For a stream of at most `kLargestStream`.
  static std::uint32_t parts_of(DigestKind checksum, std::size_t capacity) {
    if (checksum == DigestKind::none) return 0;
    return checksum == DigestKind::xxh64 || capacity < kPart ? 1 : capacity / kPart;
  }

  std::uint64_t stream;
  std::uint32_t digest;
  DigestKind checksum;
  std::uint32_t part;
  std::uint32_t parts;
  /// The device writes these: the part's sum, and in the first row how many parts have theirs.
  std::uint32_t sum = 0;
  std::uint32_t finished = 0;
};

/// Copies the output of `stream` into `size` bytes at `joined`, behind those of the streams from
/// `first_stream` on. For zstd frames that follow each other and do not state their sizes.
struct Join {
  std::uint64_t stream;
  std::uint64_t first_stream;
  std::uint8_t* joined;
  std::uint64_t size;
};

ZJ_HOST_DEVICE inline void join_stream(const StreamTable& table, const Join& join,
                                       std::uint32_t thread, std::uint32_t threads) {
  std::uint64_t offset = 0;
  for (auto i = join.first_stream; i < join.stream; ++i) offset += table.valid_size(i);
  const std::uint64_t size = table.valid_size(join.stream);
  if (offset + size > join.size) return;
  const std::uint8_t* from = table.outputs[join.stream];
  for (std::uint64_t i = thread; i < size; i += threads) join.joined[offset + i] = from[i];
}

}  // namespace zj
