// A caller's function that runs once a request has ended.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "runtime/request.hpp"
#include "zarrjet/request.h"

namespace zj {

/// It runs on threads of its own, which belong to no context. So the function may block, and may
/// free its request and its context.
class Completion {
 public:
  Completion(std::weak_ptr<const Request> request, zj_completion function, void* user)
      : request_(std::move(request)), function_(function), user_(user) {}

  /// Has a callback thread call `run`. It may be called under any lock.
  static void post(const std::shared_ptr<Completion>& completion) noexcept;

  /// Calls the function, unless that has begun. The request has ended, and is still owned.
  void run() noexcept;
  /// Likewise, and then waits for the function to return, unless this is called from inside it.
  void finish() noexcept;

 private:
  std::weak_ptr<const Request> request_;
  zj_completion function_;
  void* user_;

  std::mutex mutex_;
  std::condition_variable on_return_;
  std::optional<std::thread::id> runner_;
  bool returned_ = false;
};

}  // namespace zj
