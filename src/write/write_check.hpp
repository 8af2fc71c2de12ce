#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/thread_pool.hpp"
#include "runtime/request.hpp"

namespace zj {

/// Keeps a write out of an array that has been replaced or shrunk since it was opened. Checks run
/// beside the encoding, and each serves all the writes that were queued before it began. Safe from
/// many threads.
class WriteCheck {
  struct Round;
  /// Of one array.
  struct Rounds {
    std::shared_ptr<Round> newest;
    std::shared_ptr<const Round> passed;
    std::size_t writes = 0;
  };

 public:
  /// What the writes of one writer share. It must outlive them.
  struct Shared {
    std::mutex mutex;
    std::condition_variable on_end;
    std::map<const MetadataCheck*, Rounds> arrays;
  };

  /// `request` writes to one array. A failed check becomes its outcome. At a high-latency store
  /// the first check starts here, unless one is running.
  WriteCheck(Request& request, Shared& shared, ThreadPool& blocking);
  WriteCheck(const WriteCheck&) = delete;
  WriteCheck& operator=(const WriteCheck&) = delete;
  ~WriteCheck();

  /// Starts a check, unless one that serves this write is running or recent.
  void renew();
  /// Before a change to the store: returns once a recent check has passed, and throws if any has
  /// failed.
  void confirm();
  /// Before the request ends.
  void wait();

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  /// Takes the outcomes of the checks that have ended.
  void update();
  void judge(const Round& round);
  /// Until `round_` has ended, the check holds at `time`, or the request is cancelled.
  void await(Lock& lock, Clock::time_point time);
  /// The last write to leave a check ends it.
  void leave(Lock& lock);

  Request& request_;
  Shared& shared_;
  ThreadPool& blocking_;
  const BoundView::Entry& target_;
  Clock::time_point queued_ = Clock::now();
  /// Null for an array that is not checked.
  Rounds* rounds_ = nullptr;
  // Under the shared mutex:
  /// The check that it waits for.
  std::shared_ptr<Round> round_;
  /// When the next check is to start, and until when the last one holds.
  Clock::time_point due_;
  Clock::time_point expiry_;
  std::optional<Error> error_;
};

}  // namespace zj
