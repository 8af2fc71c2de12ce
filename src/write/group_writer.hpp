#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/descriptors.hpp"
#include "read/engine.hpp"
#include "write/gpu/device_encoder.hpp"

namespace zj {

/// Who encodes values that are on a GPU. The values are those of `zj_encoder`.
enum class Encoder : std::uint8_t { automatic, nvcomp, host };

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
  /// Decoded bytes of the leaves that it holds at once.
  std::uint64_t group_size = 0;
};

/// Takes groups of leaves through gathering and encoding to their objects. Safe from many threads.
class GroupWriter {
 public:
  /// `workers` help with the host's encoding.
  GroupWriter(const WriterOptions& options, Engine& engine, ThreadPool& workers, Stats& stats);

  /// For a write that has about `size` decoded bytes to encode.
  [[nodiscard]] WriteRoute route(const Assignment& assignment, double size) const;
  void write(const Assignment& assignment, const WriteRoute& route, LeafGroup& group);

 private:
  [[nodiscard]] std::optional<WriteRoute> device_route(const Assignment& assignment,
                                                       double size) const;
  /// Returns false, and has done nothing, if the host is to encode for want of the device's memory.
  [[nodiscard]] bool write_from_device(const Assignment& assignment, const DeviceFormat& format,
                                       LeafGroup& group);
  void download(const Assignment& assignment, LeafGroup& group, std::uint8_t* elements);
  void write_from_host(const Assignment& assignment, LeafGroup& group);

  WriterOptions options_;
  Engine& engine_;
  ThreadPool& workers_;
  Stats& stats_;
  Arena pageable_;
  std::unique_ptr<DevicePool> device_;
  DescriptorQuota sink_drafts_;
  /// They store what the device has encoded, while workers may all be waiting for its memory.
  ThreadPool sink_threads_;
};

}  // namespace zj
