#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "engine/request.hpp"

namespace zj {

/// Keeps a write out of an array that has been replaced or shrunk since it was opened. The check
/// runs beside the first encoding, and again while a long write goes on. Safe from many threads.
class WriteCheck {
 public:
  /// `request` writes to one array. A failed check becomes its outcome.
  WriteCheck(Request& request, ThreadPool& blocking) : request_(request), blocking_(blocking) {}

  /// Starts a check, unless one is running or the last is recent.
  void renew();
  /// Before a change to the store: waits for the first check, and throws if any has failed.
  void confirm();
  /// Before the request ends.
  void wait();

 private:
  Request& request_;
  ThreadPool& blocking_;
  std::mutex mutex_;
  std::condition_variable on_end_;
  std::chrono::steady_clock::time_point due_;
  bool running_ = false;
  bool answered_ = false;
  std::optional<Error> error_;
};

}  // namespace zj
