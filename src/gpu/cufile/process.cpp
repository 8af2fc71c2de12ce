#include "gpu/cufile/process.hpp"

#include <chrono>
#include <thread>

#include "base/error.hpp"

namespace zj::cufile {
namespace {

struct Activities {
  std::atomic<int> count;
};

std::atomic<int>& activities() { return per_process<Activities>().count; }

std::atomic<bool> ending;

}  // namespace

Activity::Activity() {
  ++activities();
  if (!ending) return;
  --activities();
  fail(ErrorCode::cancelled, "the process is exiting");
}

Activity::~Activity() { --activities(); }

bool exiting() noexcept { return ending; }

bool end_activities() noexcept {
  using namespace std::chrono_literals;
  if (ending.exchange(true)) return activities() == 0;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while (activities() > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return activities() == 0;
}

}  // namespace zj::cufile
