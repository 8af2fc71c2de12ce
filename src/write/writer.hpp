#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "base/descriptors.hpp"
#include "write/group_writer.hpp"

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
  /// no parts.
  std::shared_ptr<Request> submit(const std::shared_ptr<const View>& view, Source source);
  /// Waits for the writes that have started: all, or those to one array.
  void wait(const Array* array = nullptr);
  /// Throws if a write has failed and nobody has been told.
  void report_failures();
  /// Refuses new writes and waits for the others.
  void close();

 private:
  struct Job;

  void start(const std::shared_ptr<Job>& job) noexcept;
  void run_slice(const std::shared_ptr<Job>& job) noexcept;
  /// Returns those that another writer replaced meanwhile, which must be written again.
  std::vector<std::size_t> write_objects(const Job& job, std::span<const std::size_t> indices);
  void finish(Job& job) noexcept;

  WriterOptions options_;
  Stats& stats_;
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
  /// Waits for a distant store, so that the round trips of a slice's objects overlap.
  ThreadPool waiting_;
  GroupWriter groups_;
  ThreadPool workers_;
};

}  // namespace zj
