// What the rest of the library knows of CUDA. In a build without it, each call throws `device`.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "gpu/device.hpp"

namespace zj {

struct OpenGpu {
  std::shared_ptr<Device> device;
  std::string name;
  std::size_t memory = 0;
  /// Empty unless it is in use.
  std::string nvcomp_version;
};

/// The newest CUDA that the driver runs, as 1000 times the major version plus 10 times the minor.
int driver_cuda_version();

/// The calling thread's current GPU.
int current_gpu();

/// Where nvCOMP takes the place of the native codecs.
struct NvcompUse {
  bool decodes = false;
  bool encodes = false;
};

/// Loads nvCOMP only if it is to be used, and then throws `device` without it.
OpenGpu open_gpu(int ordinal, NvcompUse use, const std::string& nvcomp_paths);

/// What a device throws when it has no memory of either kind to give.
inline Error out_of_gpu_memory(int ordinal, std::size_t size) {
  return {ErrorCode::out_of_memory,
          formatted("GPU {} is out of memory: cannot allocate {} bytes; free some, such as the "
                    "blocks that a framework caches, or lower gpu_memory or gpu_cache",
                    ordinal, size)};
}
inline Error out_of_pinned_memory(std::size_t size) {
  return {ErrorCode::out_of_memory,
          formatted("out of pinned host memory: cannot allocate {} bytes; free some host memory, "
                    "or lower host_memory or host_cache",
                    size)};
}

Allocation allocate_on_gpu(int ordinal, std::size_t size);
void copy_from_gpu(int ordinal, ConstBytes from, void* to);

}  // namespace zj
