#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "store/file/file_io.hpp"

namespace zj {

/// The stored bytes of a batch: enough to make the driver's cost per copy small, and still the size
/// of a core's cache.
inline constexpr std::size_t kBatchInput = 2 * kMiB;

/// Who decodes what a GPU could. The values are those of `zj_decoder`.
enum class Decoder : std::uint8_t { automatic, nvcomp, host, native };

/// How much of `device_memory` goes to cuFile's staging; 0 where `io` rules cuFile out.
inline std::size_t staging_memory(Io io, std::size_t device_memory) {
  // A GPU may have no more than 256 MiB of BAR1 space, for reads and writes together.
  return io == Io::automatic || io == Io::cufile ? std::min(device_memory / 8, 96 * kMiB) : 0;
}

struct WaveOptions {
  Decoder decoder = Decoder::automatic;
  std::size_t threads = 1;
  std::size_t device_memory = 0;
  /// Pinned, for fetched bytes and for waves' tables.
  std::size_t pinned_memory = 0;
  std::size_t table_memory = 0;
  /// On the device, beside its working memory.
  std::size_t cache_memory = 0;
  Io io = Io::posix;

  /// The device's memory is split, so that uploads can never take what their waves need. Fewer
  /// bytes are uploaded where there is a cache.
  [[nodiscard]] std::size_t upload_memory() const {
    return device_memory / (cache_memory > 0 ? 8 : 4);
  }
  [[nodiscard]] std::size_t work_memory() const {
    return device_memory - upload_memory() - staging_memory(io, device_memory);
  }
};

}  // namespace zj
