// Owning wrappers over the CUDA runtime, which loads the driver on first use.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

#include "engine/arena.hpp"

namespace zj::cuda {

/// Throws `device`, or `out_of_memory`, naming `action`.
void check(cudaError_t status, std::string_view action);

/// A GPU's primary context, which frameworks share. Copies are cheap and need no release: the
/// context is retained for the life of the process, so nothing is left to do at exit.
class Gpu {
 public:
  /// Throws `device`, saying why, if there is no such GPU.
  explicit Gpu(int ordinal);

  /// Makes the GPU current, and then leaves the thread as it was. `cudaSetDevice` could not: to
  /// restore a thread that had no GPU it would create a context on GPU 0.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    bool pushed_;
  };

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] Allocation allocate(std::size_t size) const;
  [[nodiscard]] Allocation allocate_pinned(std::size_t size) const;

 private:
  int ordinal_;
  void* context_ = nullptr;
};

/// Throws `device`, saying why, where no GPU is usable.
int device_count();

struct Destroy {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Destroy>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Destroy>;

/// Both need a `Scope`. The stream does not synchronise with the default stream.
Stream make_stream();
Event make_event(unsigned flags = 0);

}  // namespace zj::cuda
