#pragma once

#include <cstddef>
#include <memory>

#include "gpu/device.hpp"
#include "gpu/options.hpp"
#include "read/backend.hpp"
#include "runtime/stats.hpp"

namespace zj {

/// The backend for destinations on a GPU. Workers fetch into pinned memory, find the streams and
/// upload; waves decode and place. What the GPU should not decode, the worker decodes before it
/// uploads. `pageable` must outlive the backend.
std::unique_ptr<Backend> make_wave_backend(std::shared_ptr<Device> device,
                                           const WaveOptions& options, WorkQueue& work_queue,
                                           Arena& pageable, Stats& stats);

}  // namespace zj
