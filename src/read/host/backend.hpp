#pragma once

#include <memory>

#include "read/backend.hpp"
#include "runtime/stats.hpp"

namespace zj {

/// The backend for destinations in host memory. The worker that fetched a batch decodes and places
/// it, while it is still in that core's cache. `memory` must outlive the backend.
std::unique_ptr<Backend> make_host_backend(Arena& memory, Stats& stats, Io io = Io::posix);

}  // namespace zj
