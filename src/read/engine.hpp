#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "read/chunk_cache.hpp"
#include "read/disk_cache.hpp"
#include "read/resolver.hpp"
#include "read/scheduler.hpp"
#include "read/sparse_reader.hpp"

namespace zj {

/// Gets the pageable working memory, which the backends share.
using BackendFactory = std::function<std::unique_ptr<Backend>(WorkQueue&, Arena&)>;

struct EngineOptions {
  std::size_t threads = 1;
  Budget budget;
  BackendFactory host;
  /// Empty where there is no GPU.
  BackendFactory device;
  /// The one that `device` works on, and owns.
  Device* gpu = nullptr;
  std::size_t cache_memory = 0;
  std::function<Allocation(std::size_t)> allocate_cache = allocate_pages;
  Io io = Io::posix;
  /// Empty for none.
  std::string disk_cache;
  std::uint64_t disk_cache_size = 0;
};

struct Destination {
  std::uint8_t* data = nullptr;
  /// In bytes.
  Shape strides;
  bool on_device = false;
  void* stream = nullptr;
  /// No queued work uses the memory, so no stream need be waited for.
  bool idle = false;
  /// The read is part of a write, which checks the array's stored metadata itself.
  bool merging = false;
  /// Unless null, the view holds the values of these rows.
  std::shared_ptr<const CompressedRows> compressed;
};

/// Runs reads. Safe from many threads.
class Engine : Immovable {
 public:
  /// `stats` must outlive the engine.
  Engine(const EngineOptions& options, Stats& stats);
  ~Engine();

  /// Gives the requests that must end before a read begins. They must end before the engine does.
  using Predecessors = std::function<std::vector<std::shared_ptr<Request>>(const BoundView&)>;

  /// Starts a read. With `run_inline`, the calling thread may do some of it first.
  std::shared_ptr<Request> submit(std::shared_ptr<const View> view, const Destination& destination,
                                  bool run_inline, const Predecessors& predecessors = {});
  /// Waits for the work that is now on `stream`. Throws unless the device can reach `memory`.
  void await_stream(const void* memory, void* stream);
  /// Lets cancelled requests end without waiting for their turn.
  void drop_stopped();
  /// As `Scheduler::mark_waiting`. The result must not outlive the engine.
  [[nodiscard]] std::shared_ptr<Waiter> mark_waiting() { return scheduler_.mark_waiting(); }
  /// Waits for the reads that have started.
  void flush();
  /// Cancels all reads, waits for them and refuses new ones.
  void close();

 private:
  /// Makes the request and its phases. There are none if it has nothing to do.
  void plan(Attempt& attempt, std::shared_ptr<const View> view, const Destination& destination);
  /// Throws unless a read to `destination` can use the arrays in GPU memory that `bound` has.
  void check_device_arrays(const BoundView& bound, const Destination& destination) const;
  void pace(const std::shared_ptr<Request>& request);
  /// Starts the attempt once `earlier` have ended, or it is cancelled.
  void defer(std::unique_ptr<Attempt> attempt,
             std::span<const std::shared_ptr<Request>> earlier) noexcept;
  void resume(std::uint64_t id) noexcept;
  void start_attempt(std::unique_ptr<Attempt> attempt) noexcept;
  void end_attempt(std::unique_ptr<Attempt> attempt) noexcept;
  void end_phase(std::unique_ptr<Attempt> attempt) noexcept;

  std::mutex mutex_;
  std::condition_variable on_end_;
  std::map<std::uint64_t, std::shared_ptr<Request>> running_;
  std::map<std::uint64_t, std::unique_ptr<Attempt>> deferred_;
  std::uint64_t next_id_ = 0;
  bool closed_ = false;
  /// The last read that its caller did not wait for, and when it came.
  std::weak_ptr<Request> last_;
  std::chrono::steady_clock::time_point last_time_;

  // The threads of each may call the ones above it, so they are destroyed from the bottom up.
  std::unique_ptr<DiskCache> disk_cache_;
  Scheduler scheduler_;
  Resolver resolver_;
  Arena pageable_;
  std::unique_ptr<ChunkCache> cache_;
  std::unique_ptr<Backend> host_;
  std::unique_ptr<Backend> device_;
  /// Null without `device_`, which owns it.
  Device* gpu_;
  ReadScratch scratch_;
  SparseReader sparse_;
  ThreadPool blocking_;
};

}  // namespace zj
