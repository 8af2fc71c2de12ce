// A read's end is tied to ownership: every piece of queued or running work holds the read's
// `ProducerGuard` or `Attempt`, so the read ends exactly when nothing can touch its destination.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/arena.hpp"
#include "runtime/request.hpp"

namespace zj {

class Backend;
class ChunkCache;
class Fence;
class Waiter;
struct SparseRead;

/// What a read places at one time. There is only one, unless masks have to be read into tables
/// first.
struct Phase {
  std::shared_ptr<BoundView> bound;
  /// Otherwise it writes the result.
  bool fills_tables = false;
  /// The work on the caller's stream that must finish before anything is placed. May be null.
  std::shared_ptr<Fence> gate;
  /// Null unless it has sparse rows, whose step comes last.
  std::shared_ptr<SparseRead> sparse;
};

/// One attempt at a phase of a request. There is a second, with host decoders only, if a GPU
/// decoder fails: the host then either reads what the GPU could not, or says exactly what is
/// damaged.
struct Attempt {
  /// Rises with each request; earlier ones are served first.
  std::uint64_t id = 0;
  std::shared_ptr<Request> request;
  Backend* backend = nullptr;
  /// Null without one.
  ChunkCache* host_cache = nullptr;
  /// Set if its caller waits for it from the start.
  std::shared_ptr<Waiter> waiter;
  /// Those that have not ended. The last is the current one.
  std::vector<Phase> phases;
  /// The tables of the masks that are read.
  Arena::Lease mask_tables;
  bool checks_metadata = true;
  bool host_only = false;
  std::atomic<bool> wants_retry = false;
  /// Set with `wants_retry` if the reason is that a chunk was replaced while it was being read.
  std::atomic<bool> outdated = false;
  /// Set with both if it has used a version that was out of date, which may be the
  /// cause of any error.
  std::atomic<bool> misled = false;
  /// How many earlier attempts were `outdated`.
  int restarts = 0;

  [[nodiscard]] const Phase& phase() const { return phases.back(); }
  /// Remaining work may be dropped.
  [[nodiscard]] bool stopped() const { return wants_retry || request->failed(); }
};

/// Held by work that may still hand data to the backend, which is told when the last is gone.
class ProducerGuard : Immovable {
 public:
  explicit ProducerGuard(std::shared_ptr<Attempt> attempt) : attempt_(std::move(attempt)) {}
  ~ProducerGuard();

  [[nodiscard]] const std::shared_ptr<Attempt>& attempt() const { return attempt_; }

 private:
  std::shared_ptr<Attempt> attempt_;
};

}  // namespace zj
