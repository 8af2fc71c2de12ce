#include "base/process_mutex.hpp"

#include <pthread.h>

namespace zj {
namespace {

constinit std::mutex across_forks;

[[maybe_unused, gnu::constructor]] void hold_across_forks() {
  const auto release = [] { across_forks.unlock(); };
  ::pthread_atfork([] { across_forks.lock(); }, release, release);
}

}  // namespace

std::mutex& process_mutex() { return across_forks; }

}  // namespace zj
