#pragma once

#include <atomic>
#include <memory>
#include <mutex>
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

/// The locks that a process has taken, and how long it can count on each. They go by
/// `Client::place_of`, since a group's lock also guards arrays that have clients of their own. Safe
/// from many threads.
class HeldLocks {
 public:
  struct Held {
    /// It ends with '/'.
    std::string folder;
    std::atomic<Clock::time_point> until;
    std::atomic<bool> lost = false;
  };

  /// A forked child holds none of its parent's.
  [[nodiscard]] static HeldLocks& instance();

  /// Registers a lock for as long as the result lives.
  [[nodiscard]] std::shared_ptr<Held> add(const std::string& folder, Clock::time_point until);
  /// The worst among the locks above `place`.
  [[nodiscard]] LockState of(const std::string& place) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Held>> all_;
};

}  // namespace zj
