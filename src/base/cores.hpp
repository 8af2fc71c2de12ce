// How many cores a process should keep busy.
#pragma once

#include <cstddef>
#include <functional>

namespace zj {

/// The cores that this process may use, by its affinity and its container's quota. Where torchrun,
/// Slurm or Open MPI has started several ranks on them, it is one rank's share. At least 1.
std::size_t usable_cores();

/// What the system says, in cores.
struct CoreLimits {
  std::size_t affinity;
  std::size_t quota;
  /// The affinity of the launcher that has set this environment variable.
  std::function<std::size_t(const char* variable)> of_launcher;
};

/// `usable_cores`, from these limits and the launchers' environment variables.
std::size_t share_of_cores(const CoreLimits& limits);

}  // namespace zj
