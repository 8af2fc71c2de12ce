#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "store/http/exchange.hpp"

namespace zj {

enum class LockState : std::uint8_t {
  held,
  /// Its renewal is overdue, and may yet succeed.
  lapsed,
  /// Another writer has taken it.
  lost,
};

/// The locks that a store has taken, and how long it can count on each. Safe from many threads.
class HeldLocks {
 public:
  struct Held {
    /// Empty, or it ends with '/'.
    std::string folder;
    std::atomic<Clock::time_point> until;
    std::atomic<bool> lost = false;
    /// A forked child holds none of its parent's locks.
    pid_t process = ::getpid();
  };

  /// Registers a lock for as long as the result lives.
  [[nodiscard]] std::shared_ptr<Held> add(const std::string& folder, Clock::time_point until);
  /// The worst among the locks above `key`.
  [[nodiscard]] LockState of(const std::string& key) const;

 private:
  /// Under `remote_mutex`.
  std::vector<std::weak_ptr<Held>> all_;
};

}  // namespace zj
