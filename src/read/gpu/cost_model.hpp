#pragma once

#include <cstddef>

#include "codec/chain.hpp"
#include "gpu/device_speed.hpp"

namespace zj {

/// A read, judged by one of its chunks.
struct DecodeWorkload {
  StreamCodec codec;
  /// Decoded bytes of one stream, and of the whole read.
  double stream_size;
  double total_size;
  /// Stored bytes over decoded bytes.
  double ratio;
};

/// Whether the GPU would finish the read before `threads` host threads would.
bool device_decodes_sooner(const DecodeWorkload& workload, std::size_t threads, DeviceSpeed speed);

}  // namespace zj
