#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/budget.hpp"
#include "store/file/file_io.hpp"

namespace zj {

/// Who decodes what a GPU could. The values are those of `zj_decoder`.
enum class Decoder : std::uint8_t { automatic, nvcomp, host, native };

struct WaveOptions {
  Decoder decoder = Decoder::automatic;
  std::size_t threads = 1;
  Budget budget;
  /// On the device, beside its working memory.
  std::size_t cache_memory = 0;
  Io io = Io::posix;
};

}  // namespace zj
