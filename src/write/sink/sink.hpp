// How leaves that the device has encoded reach their objects. To add a way, implement `Sink`
// and give it a line in `make_sink`.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "write/gpu/device_pool.hpp"
#include "write/object_write.hpp"

namespace zj {

/// A leaf's stored bytes, in order.
struct StoredLeaf {
  /// On the host.
  ConstBytes head;
  /// On the device.
  ConstBytes packed;
  /// If set, `packed` is a zstd frame that does not yet announce this checksum, which follows it.
  std::optional<std::array<std::uint8_t, 4>> digest;
};

/// The byte of a zstd frame, and the bit in it, that announce a checksum.
inline constexpr std::size_t kZstdDescriptor = 4;
inline constexpr std::uint8_t kZstdHasChecksum = 0x04;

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
  /// Unless null, the chain whose checksums must be added to each leaf's stored bytes.
  const CodecChain* checksums = nullptr;
  /// The first object that gets any bytes, and how many of the packed ones. Null if none does.
  ObjectWrite* object = nullptr;
  std::uint64_t object_size = 0;
};

/// It may block.
std::unique_ptr<Sink> make_sink(DevicePool& pool, const SinkQuery& query);
/// Takes the bytes from the device to drafts by cuFile. Null where that does not suit the run.
std::unique_ptr<Sink> make_cufile_sink(DevicePool& pool, const SinkQuery& query);

}  // namespace zj
