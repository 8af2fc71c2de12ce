#include "capi/completion.hpp"

#include "base/per_process.hpp"
#include "base/thread_pool.hpp"
#include "capi/handles.hpp"

namespace zj {
namespace {

constexpr std::size_t kCompletionThreads = 16;

/// Never destroyed, so that exit waits for no callback. A forked child gets its own.
ThreadPool& callback_threads() {
  struct Threads {
    ThreadPool pool{kCompletionThreads};
  };
  return per_process<Threads>().pool;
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
