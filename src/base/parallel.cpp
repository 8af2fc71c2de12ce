#include "base/parallel.hpp"

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "base/error.hpp"

namespace zj {
namespace {

/// A helper may start after the caller has returned, and then finds nothing to do.
class Loop {
 public:
  Loop(std::size_t count, const std::function<void(std::size_t)>& task)
      : count_(count), task_(&task) {}

  void work() noexcept {
    std::unique_lock lock(mutex_);
    while (next_ < count_ && !error_) {
      const std::size_t index = next_++;
      ++running_;
      lock.unlock();
      const auto error = error_of([&] { (*task_)(index); });
      lock.lock();
      if (!error_) error_ = error;
      if (--running_ == 0) idle_.notify_all();
    }
  }

  void finish() {
    work();
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return running_ == 0; });
    if (error_) throw Error(*error_);
  }

 private:
  std::size_t count_;
  const std::function<void(std::size_t)>* task_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t next_ = 0;
  std::size_t running_ = 0;
  std::optional<Error> error_;
};

}  // namespace

void for_each_index(ThreadPool& pool, std::size_t helpers, std::size_t count,
                    const std::function<void(std::size_t)>& task) {
  const auto loop = std::make_shared<Loop>(count, task);
  try {
    for (std::size_t i = 1; i < std::min(helpers + 1, count); ++i) {
      pool.post([loop] { loop->work(); });
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread does the rest
  }
  loop->finish();
}

}  // namespace zj
