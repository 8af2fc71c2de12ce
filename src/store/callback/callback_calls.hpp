// What the calls to all of a process's callback stores share. A forked child starts afresh.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "store/callback/callbacks.hpp"

namespace zj {

/// Passes the answer on to `reply`, or else `cancelled` soon after it has become unwanted.
Callbacks::Reply unless_unwanted(const Unwanted& unwanted, Callbacks::Reply reply);

/// Callbacks have no versions and no conditional writes, so this process keeps both for itself.
class KeyState : public std::enable_shared_from_this<KeyState> {
 public:
  /// The same for one name, for as long as anyone holds it.
  static std::shared_ptr<KeyState> of(const std::string& name);

  /// Waits until no other result lives. Any thread may release it.
  [[nodiscard]] std::unique_ptr<StoreLock> lock();
  /// Call it both before and after a change.
  void touch() { ++generation_; }
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  class Lock;

  std::mutex mutex_;
  std::condition_variable freed_;
  bool locked_ = false;
  std::atomic<std::uint64_t> generation_ = 0;
};

}  // namespace zj
