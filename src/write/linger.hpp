#pragma once

#include <functional>
#include <memory>

#include "base/thread_pool.hpp"

namespace zj {

/// Delays the start of writes, so that later ones to the same objects can be combined with them.
/// The delay ends when writes stop coming, when it has been long, or when somebody waits. Safe from
/// many threads.
class Linger {
 public:
  Linger();
  Linger(const Linger&) = delete;
  Linger& operator=(const Linger&) = delete;
  ~Linger() { hurry(); }

  /// Calls `start` after the delay, on a thread of its own. `start` must not throw.
  void delay(std::function<void()> start);
  void note_write();
  /// Ends the delays that have begun.
  void hurry();
  /// For one request's `on_asked`. It may outlive this.
  [[nodiscard]] std::function<void(bool)> listener() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
  ThreadPool thread_{1};
};

}  // namespace zj
