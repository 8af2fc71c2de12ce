// Pinning holds its CUDA context's lock, and unpinning holds it until the context's kernels have
// finished. In the primary context that stalls every launch of the caller's. So pages are pinned in
// a second context, which runs nothing, and as portable memory they can be copied from in any.
#include "gpu/cuda/pinner.hpp"

#include <cuda.h>

#include <map>
#include <mutex>

#include "base/per_process.hpp"
#include "base/shared_library.hpp"
#include "gpu/cuda/runtime.hpp"

namespace zj::cuda {
namespace {

/// The runtime's forms would load its kernels into the context.
struct PinningCalls {
  decltype(&cuDeviceGet) get_device;
  decltype(&cuDeviceGetAttribute) get_attribute;
  CUresult (*create)(CUcontext*, unsigned, CUdevice);
  decltype(&cuCtxDestroy) destroy;
  decltype(&cuCtxSetLimit) set_limit;
  decltype(&cuCtxPushCurrent) push;
  decltype(&cuCtxPopCurrent) pop;
  decltype(&cuMemHostRegister) pin;
  decltype(&cuMemHostUnregister) unpin;

  bool bind() {
    const SharedLibrary library("libcuda.so.1");
    return library && library.bind(get_device, "cuDeviceGet") &&
           library.bind(get_attribute, "cuDeviceGetAttribute") &&
           library.bind(create, "cuCtxCreate_v2") && library.bind(destroy, "cuCtxDestroy_v2") &&
           library.bind(set_limit, "cuCtxSetLimit") && library.bind(push, "cuCtxPushCurrent_v2") &&
           library.bind(pop, "cuCtxPopCurrent_v2") && library.bind(pin, "cuMemHostRegister_v2") &&
           library.bind(unpin, "cuMemHostUnregister");
  }
};

class ContextPinner final : public Pinner {
 public:
  ContextPinner(const PinningCalls& calls, CUcontext context) : calls_(calls), context_(context) {}
  ContextPinner(const ContextPinner&) = delete;
  ContextPinner& operator=(const ContextPinner&) = delete;
  ~ContextPinner() override {
    const RelaxedCapture relaxed;
    calls_.destroy(context_);
  }

  Allocation pin(Bytes pages) override {
    constexpr unsigned kFlags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_READ_ONLY;
    if (!succeeds(calls_.pin, pages.data(), pages.size(), kFlags)) return nullptr;
    return {pages.data(), [this](std::uint8_t* pinned) { succeeds(calls_.unpin, pinned); }};
  }

  /// A new context holds a stack for every thread that the GPU could run: half of its memory.
  void drop_stacks() { succeeds(calls_.set_limit, CU_LIMIT_STACK_SIZE, std::size_t{0}); }

 private:
  template <class Call, class... Arguments>
  bool succeeds(Call call, Arguments... arguments) {
    const RelaxedCapture relaxed;
    if (calls_.push(context_) != CUDA_SUCCESS) return false;
    const CUresult status = call(arguments...);
    CUcontext popped = nullptr;
    calls_.pop(&popped);
    return status == CUDA_SUCCESS;
  }

  PinningCalls calls_;
  CUcontext context_;
};

std::shared_ptr<Pinner> new_pinner(int ordinal) {
  const RelaxedCapture relaxed;
  PinningCalls calls{};
  CUdevice device = 0;
  if (!calls.bind() || calls.get_device(&device, ordinal) != CUDA_SUCCESS) return nullptr;
  const auto has = [&](CUdevice_attribute attribute) {
    int value = 0;
    return calls.get_attribute(&value, attribute, device) == CUDA_SUCCESS && value != 0;
  };
  // A GPU that uses the host's page tables pins nothing, and would fault on a truncated file.
  CUcontext context = nullptr;
  if (!has(CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED) ||
      !has(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) ||
      has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) ||
      calls.create(&context, 0, device) != CUDA_SUCCESS) {
    return nullptr;
  }
  calls.pop(&context);
  const auto pinner = std::make_shared<ContextPinner>(calls, context);
  pinner->drop_stacks();
  return pinner;
}

struct Pinners {
  std::mutex mutex;
  std::map<int, std::weak_ptr<Pinner>> by_gpu;
};

}  // namespace

std::shared_ptr<Pinner> make_pinner(int ordinal) {
  auto& pinners = per_process<Pinners>();
  const std::scoped_lock lock(pinners.mutex);
  auto pinner = pinners.by_gpu[ordinal].lock();
  if (!pinner) pinners.by_gpu[ordinal] = pinner = new_pinner(ordinal);
  return pinner;
}

}  // namespace zj::cuda
