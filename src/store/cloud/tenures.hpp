#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "store/http/exchange.hpp"

namespace zj {

/// From best to worst.
enum class Tenure : std::uint8_t { sure, lapsed, lost };

/// The locks that a store has taken, and how long it can count on each. Safe from many threads.
class Tenures {
 public:
  struct Held {
    /// Empty, or it ends with '/'.
    std::string folder;
    std::atomic<Clock::time_point> until;
    std::atomic<bool> lost = false;
    /// A forked child holds none of its parent's locks.
    pid_t process = ::getpid();
  };

  /// It counts while the result lives.
  [[nodiscard]] std::shared_ptr<Held> begin(const std::string& folder, Clock::time_point until);
  /// The worst among the locks above `key`.
  [[nodiscard]] Tenure of(const std::string& key) const;

 private:
  /// Under `remote_mutex`.
  std::vector<std::weak_ptr<Held>> all_;
};

}  // namespace zj
