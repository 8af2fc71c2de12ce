// How encoded leaves reach their objects. To add a way, implement `Sink`
// and give it a line in `make_sink`.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "write/gpu/device_pool.hpp"
#include "write/object_write.hpp"

namespace zj {

/// A leaf's stored bytes, in order.
struct StoredLeaf {
  /// On the host.
  ConstBytes head;
  /// On the device.
  ConstBytes packed;
  /// Unless empty, the host has to make the stored bytes from those two. The result may lie in
  /// them.
  std::function<Encoded(Bytes)> finish;
};

/// Takes a run of leaves whose packed bytes follow each other. For one thread.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Appends the run's next leaf to its object.
  virtual void append(ObjectWrite& object, const StoredLeaf& leaf) = 0;
  /// Stores what it has held back. It must come before the object's last leaf of the run ends.
  virtual void finish(ObjectWrite& /*object*/) {}
};

/// A run of leaves that needs a sink.
struct SinkQuery {
  /// On the device.
  ConstBytes packed;
  /// Whether any of its leaves has a `finish` that encodes it.
  bool doubted = false;
  /// The others have a `finish` that adds so many bytes, unless this is 0.
  std::uint64_t checksum_size = 0;
  /// The first object that gets any bytes, and how many before any `finish`. Null if none does.
  ObjectWrite* object = nullptr;
  std::uint64_t object_size = 0;
  /// Whether all the leaves are that object's.
  bool alone = false;
};

/// They help to store what has been encoded, while workers may all be waiting for memory.
struct SinkThreads {
  std::size_t count;
  /// How many parallel sinks there are now. They share `Tuning::kThreadsPerFile`.
  std::atomic<std::size_t> large_files = 0;
  ThreadPool pool{count};
};

/// `pool` is null for leaves that the host has encoded. It may block.
std::unique_ptr<Sink> make_sink(DevicePool* pool, SinkThreads& threads, const SinkQuery& query);

// These are null where they do not suit the run.

/// Takes the bytes from the device to drafts by cuFile.
std::unique_ptr<Sink> make_cufile_sink(DevicePool& pool, const SinkQuery& query);
/// Stores a long stretch of one file from several threads, while few other files need them.
std::unique_ptr<Sink> make_parallel_sink(DevicePool* pool, SinkThreads& threads,
                                         const SinkQuery& query);

}  // namespace zj
