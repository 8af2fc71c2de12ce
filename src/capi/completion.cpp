#include "capi/completion.hpp"

#include <unistd.h>

#include <atomic>

#include "base/thread_pool.hpp"
#include "capi/handles.hpp"

namespace zj {
namespace {

constexpr std::size_t kCompletionThreads = 16;

/// Never destroyed, so that exit waits for no callback. A forked child gets its own.
ThreadPool& callback_threads() {
  struct Threads {
    pid_t owner = ::getpid();
    ThreadPool pool{kCompletionThreads};
  };
  static std::atomic<Threads*> current = nullptr;
  Threads* seen = current;
  while (seen == nullptr || seen->owner != ::getpid()) {
    auto fresh = std::make_unique<Threads>();
    if (current.compare_exchange_strong(seen, fresh.get())) seen = fresh.release();
  }
  return seen->pool;
}

}  // namespace

void Completion::post(const std::shared_ptr<Completion>& completion) noexcept {
  try {
    callback_threads().post([completion] { completion->run(); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `finish` will run it
  }
}

void Completion::run() noexcept {
  std::unique_lock lock(mutex_);
  if (runner_) return;
  runner_ = std::this_thread::get_id();
  lock.unlock();
  zj_error error{};
  const zj_status status = guarded(&error, [this] { request_.lock()->result(); });
  function_(user_, status, error.message);
  lock.lock();
  returned_ = true;
  on_return_.notify_all();
}

void Completion::finish() noexcept {
  run();
  std::unique_lock lock(mutex_);
  on_return_.wait(lock, [this] { return returned_ || runner_ == std::this_thread::get_id(); });
}

}  // namespace zj
