#include "base/thread_pool.hpp"

#include <utility>

namespace zj {

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  threads_.clear();
}

void ThreadPool::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (tasks_.size() >= idle_ && threads_.size() < most_threads_) {
    threads_.emplace_back([this] { work(); });
  }
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void ThreadPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) return;
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace zj
