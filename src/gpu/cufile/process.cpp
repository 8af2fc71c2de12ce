#include "gpu/cufile/process.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>

#include "base/error.hpp"

namespace zj::cufile {
namespace {

std::atomic<unsigned> forks;
std::atomic<int> activities;
std::atomic<bool> ending;

void after_fork() {
  ++forks;
  activities = 0;
}

}  // namespace

unsigned generation() noexcept {
  [[maybe_unused]] static const int watching = ::pthread_atfork(nullptr, nullptr, after_fork);
  return forks.load(std::memory_order_relaxed);
}

Activity::Activity() {
  generation();
  ++activities;
  if (!ending) return;
  --activities;
  fail(ErrorCode::cancelled, "the process is exiting");
}

Activity::~Activity() { --activities; }

bool exiting() noexcept { return ending; }

bool end_activities() noexcept {
  using namespace std::chrono_literals;
  if (ending.exchange(true)) return activities == 0;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while (activities > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return activities == 0;
}

}  // namespace zj::cufile
