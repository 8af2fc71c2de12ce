// How leaves that the device has encoded reach their objects. To add a way, implement `Sink`
// and give it a line in `make_sink`.
#pragma once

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
  /// Whether any of its leaves has a `finish`.
  bool needs_host = false;
  /// The first object that gets any bytes, and how many of the packed ones. Null if none does.
  ObjectWrite* object = nullptr;
  std::uint64_t object_size = 0;
};

/// It may block.
std::unique_ptr<Sink> make_sink(DevicePool& pool, const SinkQuery& query);
/// Takes the bytes from the device to drafts by cuFile. Null where that does not suit the run.
std::unique_ptr<Sink> make_cufile_sink(DevicePool& pool, const SinkQuery& query);

}  // namespace zj
