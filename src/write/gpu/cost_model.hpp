#pragma once

#include <cstddef>

#include "gpu/device_speed.hpp"
#include "gpu/kernels/decode/stream.hpp"

namespace zj {

/// A write of values that are on the GPU.
struct EncodeWorkload {
  DeviceCodec codec;
  /// Decoded bytes of the longest stream, of one leaf, and of the whole write.
  double stream_size;
  double leaf_size;
  double total_size;
  /// Whether each stream needs its XXH64, which cannot be shared among teams.
  bool hashed = false;
};

/// Whether the GPU would finish the write before `threads` host threads would. False for a codec
/// that it cannot encode.
bool device_encodes_sooner(const EncodeWorkload& workload, std::size_t threads, DeviceSpeed speed);

}  // namespace zj
