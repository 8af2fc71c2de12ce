#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "base/descriptors.hpp"
#include "write/group_writer.hpp"
#include "write/write_check.hpp"

namespace zj {

/// Runs writes, on threads of its own that may wait for the store and for the device. Writes whose
/// chunks may coincide run in the order in which they came. Safe from many threads.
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

  void start(const std::shared_ptr<Job>& job) noexcept;
  void run_slice(const std::shared_ptr<Job>& job) noexcept;
  /// Returns those that another writer replaced meanwhile, which must be written again.
  std::vector<std::size_t> write_objects(Job& job, std::span<const std::size_t> indices);
  void finish(Job& job) noexcept;

  WriterOptions options_;
  Stats& stats_;
  WriteCheck::Shared checks_;
  DescriptorQuota descriptors_;
  /// How many stored objects a thread may hold open.
  std::size_t most_open_;

  std::mutex mutex_;
  std::condition_variable on_end_;
  std::map<std::uint64_t, std::shared_ptr<Job>> pending_;
  std::uint64_t pending_bytes_ = 0;
  std::uint64_t next_id_ = 0;
  std::deque<std::shared_ptr<Request>> failed_;
  bool closed_ = false;

  ThreadPool blocking_;
  /// Waits for a high-latency store, so that the round trips of a slice's objects overlap.
  ThreadPool waiting_;
  GroupWriter groups_;
  ThreadPool workers_;
};

/// Waits for a write, and throws if it has failed. An interrupt cancels it and waits for its end.
void await_write(Request& request);

}  // namespace zj
