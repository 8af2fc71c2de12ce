#include "base/cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>

#include "base/portable.hpp"
#include "base/system.hpp"

namespace zj {
namespace {

/// Takes a decimal number from the front of `text`. It is 0 if there is none.
std::size_t take_count(std::string_view& text) {
  std::uint32_t count = 0;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), count).ptr - text.begin());
  return count;
}

/// 0 unless the variable holds a number and nothing else.
std::size_t count_in(const char* variable) {
  const std::string value = environment(variable);
  std::string_view rest = value;
  const std::size_t count = take_count(rest);
  return rest.empty() ? count : 0;
}

/// The tasks that srun has started on this node, from a list such as "4(x2),3". A batch script is
/// one process however many tasks its job may have, and lacks this variable.
std::size_t slurm_tasks() {
  const std::string list = environment("SLURM_STEP_TASKS_PER_NODE");
  std::string_view rest = list;
  const auto skip = [&](std::string_view word) {
    const bool found = rest.starts_with(word);
    if (found) rest.remove_prefix(word.size());
    return found;
  };
  for (std::size_t node = count_in("SLURM_NODEID");;) {
    const std::size_t tasks = take_count(rest);
    std::size_t nodes = 1;
    if (skip("(x")) {
      nodes = take_count(rest);
      if (!skip(")")) return 0;
    }
    if (!rest.empty() && !skip(",")) return 0;
    if (node < nodes) return tasks;
    if (rest.empty()) return 0;
    node -= nodes;
  }
}

/// 0 if it cannot be told.
std::size_t affinity_of(pid_t process) {
  cpu_set_t set;
  return ::sched_getaffinity(process, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : 0;
}

/// 0 if it has none, or that cannot be told.
pid_t parent_of(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  pid_t parent = 0;
  for (std::string word; status >> word;) {
    if (word == "PPid:" && status >> parent) break;
  }
  return parent;
}

bool started_with(pid_t process, const char* variable) {
  std::ifstream entries("/proc/" + std::to_string(process) + "/environ");
  const std::string prefix = std::string(variable) + '=';
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (entry.starts_with(prefix)) return true;
  }
  return false;
}

/// Wrapper scripts, or the rank itself, may stand between the launcher and this process. They have
/// inherited its variable.
std::size_t launcher_affinity(const char* variable) {
  pid_t launcher = ::getppid();
  while (started_with(launcher, variable)) {
    const pid_t parent = parent_of(launcher);
    if (parent == 0) break;
    launcher = parent;
  }
  return affinity_of(launcher);
}

}  // namespace

// It divides the cores that the ranks have together, and not this rank's affinity, which is already
// its share if the launcher has bound it.
std::size_t share_of_cores(const CoreLimits& limits) {
  constexpr const char* kMpiRanks = "OMPI_COMM_WORLD_LOCAL_SIZE";
  constexpr const char* kTorchRanks = "LOCAL_WORLD_SIZE";
  const auto shared = [&](const char* variable) {
    return std::max(limits.of_launcher(variable), limits.affinity);
  };
  std::size_t ranks = 1;
  std::size_t share = SIZE_MAX;
  if (const std::size_t processes = count_in(kMpiRanks); processes > 1) {
    ranks = processes;
    share = shared(kMpiRanks) / ranks;
  } else if (const std::size_t tasks = slurm_tasks(); tasks > 1) {
    ranks = tasks;
    share = count_in("SLURM_CPUS_ON_NODE") / ranks;
    if (share == 0) share = count_in("SLURM_CPUS_PER_TASK");
    if (share == 0) share = limits.affinity / ranks;
  }
  // Scripts for the other launchers often set torchrun's variable too, and mean the same ranks.
  if (const std::size_t workers = count_in(kTorchRanks);
      workers > 1 && (ranks == 1 || !environment("TORCHELASTIC_RUN_ID").empty())) {
    ranks *= workers;
    share = std::min(share, shared(kTorchRanks)) / workers;
  }
  return std::max<std::size_t>(1, std::min({share, limits.affinity, limits.quota / ranks}));
}

std::size_t usable_cores() {
  CoreLimits limits{
      .affinity = affinity_of(0), .quota = SIZE_MAX, .of_launcher = launcher_affinity};
  if (limits.affinity == 0) limits.affinity = std::thread::hardware_concurrency();
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream limit("/sys/fs/cgroup/cpu.max"); limit >> quota >> period && period > 0) {
    limits.quota = ceil_div(quota, period);
  }
  return share_of_cores(limits);
}

}  // namespace zj
