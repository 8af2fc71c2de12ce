#pragma once

#include <memory>

#include "gpu/cuda/gpu.hpp"

namespace zj {

/// Lets a build for tests supply devices of its own, which it does as the library is loaded. In any
/// other build both are null.
struct DeviceHooks {
  /// A device for a context on the CPU, or a result without one.
  OpenGpu (*open_on_cpu)(NvcompUse use) = nullptr;
  /// What a context uses in place of `device`, which may be null.
  std::shared_ptr<Device> (*wrap)(std::shared_ptr<Device> device) = nullptr;
};

inline constinit DeviceHooks device_hooks;

}  // namespace zj
