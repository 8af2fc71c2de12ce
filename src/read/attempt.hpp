// A read's end is tied to ownership: every piece of queued or running work holds the read's
// `ProducerGuard` or `Attempt`, so the read ends exactly when nothing can touch its destination.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/request.hpp"

namespace zj {

class Backend;
class ChunkCache;
class Fence;
class Waiter;
struct SparseRead;

/// One attempt at a request. There is a second, with host decoders only, if a GPU decoder fails:
/// the host then either reads what the GPU could not, or says exactly what is damaged.
struct Attempt {
  /// Rises with each request; earlier ones are served first.
  std::uint64_t id = 0;
  std::shared_ptr<Request> request;
  Backend* backend = nullptr;
  /// Null without one.
  ChunkCache* host_cache = nullptr;
  /// The work on the caller's stream that must finish before anything is placed. May be null.
  std::shared_ptr<Fence> gate;
  /// Set if its caller waits for it from the start.
  std::shared_ptr<Waiter> waiter;
  /// The layer of the view that it places. Each has an attempt of its own, one after another.
  std::uint32_t layer = 0;
  /// Null unless the read has sparse rows, whose step follows each layer.
  std::shared_ptr<SparseRead> sparse;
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
