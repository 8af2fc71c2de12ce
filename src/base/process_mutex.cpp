#include "base/process_mutex.hpp"

#include <pthread.h>

#include <array>
#include <atomic>

namespace zj {
namespace {

constinit std::array<std::mutex, static_cast<std::size_t>(Guarded::other) + 1> across_forks;
constinit std::atomic<unsigned> forks_made;
constinit unsigned own_generation = 0;

void end_fork() {
  ++forks_made;
  for (std::mutex& mutex : across_forks) mutex.unlock();
}

[[maybe_unused, gnu::constructor]] void hold_across_forks() {
  const auto begin_fork = [] {
    for (std::mutex& mutex : across_forks) mutex.lock();
  };
  ::pthread_atfork(begin_fork, end_fork, [] {
    ++own_generation;
    end_fork();
  });
}

}  // namespace

std::mutex& process_mutex(Guarded state) {
  return across_forks.at(static_cast<std::size_t>(state));
}

unsigned fork_count() noexcept { return forks_made; }

unsigned generation() noexcept { return own_generation; }

}  // namespace zj
