#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/descriptors.hpp"
#include "read/engine.hpp"
#include "write/gpu/device_encoder.hpp"
#include "write/sink/sink.hpp"

namespace zj {

struct WriterOptions {
  Encoder encoder = Encoder::automatic;
  std::size_t threads = 1;
  /// Null where there is no GPU.
  Device* device = nullptr;
  Budget budget;
  Io io = Io::posix;
};

/// Where a write encodes, and in what portions.
struct WriteRoute {
  /// Nothing for the host.
  std::optional<DeviceFormat> format;
  /// Decoded bytes of the objects that one thread takes at a time.
  std::uint64_t slice_size = 0;
  /// Decoded bytes of the leaves that it plans at once, and of those that it encodes together.
  std::uint64_t group_size = 0;
  std::uint64_t part_size = 0;
};

/// Takes groups of leaves through gathering and encoding to their objects. Safe from many threads.
class GroupWriter {
 public:
  /// `workers` help with the host's encoding.
  GroupWriter(const WriterOptions& options, Engine& engine, ThreadPool& workers, Stats& stats);

  /// For a write that has about `size` decoded bytes to encode.
  [[nodiscard]] WriteRoute route(const Assignment& assignment, double size) const;
  /// It takes the group's leaves. Throws `cancelled` if it finds that one of their writes has
  /// failed.
  void write(const Assignment& assignment, const WriteRoute& route, LeafGroup& group);

 private:
  /// Hands encoded leaves to their objects. It holds their memory for as long as it exists.
  using Delivery = std::function<void()>;

  [[nodiscard]] std::optional<WriteRoute> device_route(const Assignment& assignment,
                                                       double size) const;
  [[nodiscard]] WriteRoute host_route(const Assignment& assignment, double size) const;
  /// Empty if the host is to encode instead: for want of the device's memory, because filters
  /// doubt most of the leaves, or because they take too much space.
  [[nodiscard]] Delivery encode_on_device(const Assignment& assignment, const DeviceFormat& format,
                                          LeafGroup& group);
  void download(const Assignment& assignment, LeafGroup& group, std::uint8_t* elements);
  [[nodiscard]] Delivery encode_on_host(const Assignment& assignment, LeafGroup& group);

  WriterOptions options_;
  Engine& engine_;
  ThreadPool& workers_;
  Stats& stats_;
  Arena pageable_;
  std::unique_ptr<DevicePool> device_;
  DescriptorQuota sink_drafts_;
  SinkThreads sink_threads_;
};

}  // namespace zj
