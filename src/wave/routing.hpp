#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/streams.hpp"

namespace zj {

/// A read, judged by one of its chunks.
struct Workload {
  StreamCodec codec;
  /// Decoded bytes of one stream, and of the whole read.
  double stream_size;
  double total_size;
  /// Stored bytes over decoded bytes.
  double ratio;
};

/// Whether the GPU would finish the read before `threads` host threads.
bool device_finishes_first(const Workload& workload, std::size_t threads);

}  // namespace zj
