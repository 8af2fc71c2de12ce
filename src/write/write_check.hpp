#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/thread_pool.hpp"
#include "runtime/request.hpp"

namespace zj {

/// Keeps a write out of an array that has been replaced or shrunk since it was opened. Checks run
/// beside the encoding, so a change seldom waits for one. Safe from many threads.
class WriteCheck {
 public:
  /// `request` writes to one array. A failed check becomes its outcome.
  WriteCheck(Request& request, ThreadPool& blocking);

  /// Starts a check, unless one is running or the last is recent.
  void renew();
  /// Before a change to the store: returns once a recent check has passed, and throws if any has
  /// failed.
  void confirm();
  /// Before the request ends.
  void wait();

 private:
  using Clock = std::chrono::steady_clock;

  Request& request_;
  ThreadPool& blocking_;
  const BoundView::Entry& target_;
  std::mutex mutex_;
  std::condition_variable on_end_;
  /// When the next check is to start, and until when the last one holds.
  Clock::time_point due_;
  Clock::time_point expiry_;
  bool running_ = false;
  std::optional<Error> error_;
};

}  // namespace zj
