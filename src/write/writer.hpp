#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "write/group_writer.hpp"
#include "write/linger.hpp"
#include "write/pending_write.hpp"
#include "write/slice_writer.hpp"

namespace zj {

/// Runs writes, on threads of its own that may wait for the store and for the device. Writes whose
/// chunks may coincide take effect in the order in which they came, and are combined while they
/// wait. Safe from many threads.
class Writer {
 public:
  /// `engine` reads what partial chunks are merged with.
  Writer(const WriterOptions& options, Engine& engine, Stats& stats);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { close(); }

  /// Starts a write, once earlier ones hold few enough bytes. `view` is as for `Assignment`, or has
  /// no parts. If it is `awaited`, only its caller hears of a failure.
  std::shared_ptr<Request> submit(const std::shared_ptr<const View>& view, WriteValues source,
                                  bool awaited);
  /// The pending writes that may touch a chunk of `read`.
  [[nodiscard]] std::vector<std::shared_ptr<Request>> pending_into(const BoundView& read);
  /// Waits for the writes that have started.
  void wait();
  /// Throws if a write has failed and nobody has been told.
  void report_failures();
  /// Refuses new writes and waits for the others.
  void close();
  /// Closes it where no caller can take an error, so a failure that nobody has seen is reported as
  /// lost.
  void finish_unattended() noexcept;
  /// Runs `task` for each index below `count`, side by side as changes to `store` can be.
  void for_each_change(const Store& store, std::size_t count,
                       const std::function<void(std::size_t)>& task);

 private:
  struct Job;
  using Jobs = std::vector<std::shared_ptr<Job>>;
  struct Queued {
    /// The job owns it.
    const PendingWrite* write;
    std::shared_ptr<Job> job;
  };

  // These need the lock. The jobs that have become `ready` are to be started without it.

  /// Those that `write` must follow, by their ids.
  [[nodiscard]] Jobs jobs_before(const PendingWrite& write) const;
  /// Returns the jobs that have become ready. A job holds at most `most_held` bytes, or one write.
  [[nodiscard]] Jobs enqueue(std::unique_ptr<PendingWrite> write, bool awaited,
                             std::uint64_t most_held);
  static void stop_lingering(const std::shared_ptr<Job>& job, Jobs& ready);
  static void take_if_ready(const std::shared_ptr<Job>& job, Jobs& ready);

  /// Once its delay is over. `job` may be null, or have started.
  void resume(const std::shared_ptr<Job>& job) noexcept;
  void start(const std::shared_ptr<Job>& job) noexcept;
  void run_slice(const std::shared_ptr<Job>& job) noexcept;
  void finish(Job& job) noexcept;

  WriterOptions options_;
  WriteCheck::Shared checks_;

  std::mutex mutex_;
  std::condition_variable on_end_;
  std::map<std::uint64_t, Queued> pending_;
  std::uint64_t pending_bytes_ = 0;
  std::uint64_t next_id_ = 0;
  std::deque<std::shared_ptr<Request>> failed_;
  bool closed_ = false;

  ThreadPool blocking_;
  /// Waits for a high-latency store, so that the round trips of a slice's objects overlap.
  ThreadPool waiting_;
  GroupWriter groups_;
  SliceWriter slices_;
  ThreadPool workers_;
  /// Its thread starts jobs, so it is destroyed first.
  Linger linger_;
};

/// Waits for a write, and throws if it has failed. An interrupt cancels it and waits for its end.
void await_write(Request& request);

}  // namespace zj
