#include "write/group_writer.hpp"

#include <algorithm>
#include <cstring>

#include "codec/transpose.hpp"
#include "write/device_gather.hpp"
#include "write/host_gather.hpp"
#include "write/merge.hpp"
#include "write/object_write.hpp"
#include "write/parallel.hpp"

namespace zj {
namespace {

/// A group needs up to this many times its size on the device: its elements, their shuffled,
/// compressed and packed forms, and the encoder's scratch.
constexpr std::uint64_t kDeviceFactor = 8;
constexpr std::uint64_t kLargestGroup = 64 * kMiB;
/// Below this, a group on the device takes as long as a larger one.
constexpr std::uint64_t kLeastDeviceSlice = 8 * kMiB;
/// Small chunks are encoded on the host while they are still in the processor's cache.
constexpr std::uint64_t kLeastHostSlice = 256 * kKiB;
constexpr std::uint64_t kLargestHostSlice = 2 * kMiB;

/// Milliseconds per decoded megabyte, measured with nvCOMP 5.1 on an H100 and on its host.
struct Costs {
  /// For one core among many that are busy.
  double host;
  /// With enough streams to fill the GPU.
  double device;
  /// For one stream alone.
  double stream;
};

bool device_finishes_first(const DeviceFormat& format, double leaf_size, double size,
                           std::size_t threads) {
  if (!format.codec) return true;
  constexpr double kLaunchMs = 1;
  const Costs costs = format.codec == DeviceCodec::zstd
                          ? Costs{.host = 5, .device = 0.08, .stream = 10}
                          : Costs{.host = 3, .device = 0.05, .stream = 60};
  const double busy = std::clamp(size / leaf_size, 1.0, static_cast<double>(threads));
  const double latency = kLaunchMs + (static_cast<double>(format.stream_size) / 1e6 * costs.stream);
  return latency + (size / 1e6 * costs.device) < size / 1e6 * costs.host / busy;
}

}  // namespace

GroupWriter::GroupWriter(const WriterOptions& options, Engine& engine, ThreadPool& workers,
                         Stats& stats)
    : options_(options),
      engine_(engine),
      workers_(workers),
      stats_(stats),
      // The encoded bytes take as much again.
      pageable_(options.host_memory / 2, allocate_pages, stats.host_memory),
      device_(options.device != nullptr
                  ? std::make_unique<DevicePool>(*options.device, options.device_memory,
                                                 options.host_memory / 4, stats)
                  : nullptr) {}

WriteRoute GroupWriter::route(const Assignment& assignment, double size) const {
  WriteRoute route;
  if (assignment.source.on_device && options_.encoder != Encoder::host) {
    route.format = device_format(assignment, device_->device());
  }
  if (route.format && options_.encoder == Encoder::automatic &&
      !device_finishes_first(*route.format, static_cast<double>(assignment.leaf_size), size,
                             options_.threads)) {
    route.format.reset();
  }
  const auto share = static_cast<std::uint64_t>(
      std::min(size / static_cast<double>(options_.threads), static_cast<double>(kGiB)));
  if (route.format) {
    route.group_size = std::min(kLargestGroup, options_.device_memory / kDeviceFactor);
    route.slice_size = std::min(std::max(share, kLeastDeviceSlice), route.group_size);
    return route;
  }
  route.group_size = std::min(kLargestGroup, pageable_.budget() / options_.threads);
  if (assignment.source.on_device) {
    route.group_size = std::min(route.group_size, options_.device_memory / 2);
  }
  route.slice_size = std::clamp(share, kLeastHostSlice, kLargestHostSlice);
  return route;
}

void GroupWriter::write(const Assignment& assignment, const WriteRoute& route, LeafGroup& group) {
  std::uint64_t size = 0;
  for (const LeafWrite& leaf : group.leaves) size += leaf.size;
  if (route.format) {
    write_from_device(assignment, *route.format, group);
    stats_.bytes_encoded_gpu += size;
  } else {
    write_from_host(assignment, group);
    stats_.bytes_encoded_cpu += size;
  }
}

void GroupWriter::write_from_device(const Assignment& assignment, const DeviceFormat& format,
                                    LeafGroup& group) {
  Workspace workspace(*device_);
  DeviceGather gather(assignment, group, workspace);
  DeviceEncoder encoder(assignment, format, group, device_->device(), workspace);
  workspace.acquire();
  encoder.complete_tables();
  gather.launch(engine_);
  encoder.run();
}

void GroupWriter::download(const Assignment& assignment, LeafGroup& group, std::uint8_t* elements) {
  Workspace workspace(*device_);
  DeviceGather gather(assignment, group, workspace);
  workspace.acquire();
  gather.launch(engine_);
  workspace.start_download({.offset = 0, .size = group.size});
  for (std::uint64_t at = 0; at < group.size;) {
    const Bytes bytes = workspace.downloaded(group.size);
    std::memcpy(elements + at, bytes.data(), bytes.size());
    at += bytes.size();
  }
}

void GroupWriter::write_from_host(const Assignment& assignment, LeafGroup& group) {
  const Arena::Lease memory = pageable_.acquire(group.size);
  std::vector<std::shared_ptr<Request>> strings;
  if (assignment.source.on_device) {
    download(assignment, group, memory.data());
  } else {
    strings = read_backgrounds(engine_, assignment, group, memory.data());
  }

  std::vector<std::optional<Encoded>> encoded(group.leaves.size());
  const std::size_t helpers = std::min(options_.threads - 1, group.size / kLargestHostSlice);
  for_each_index(workers_, helpers, encoded.size(), [&](std::size_t i) {
    const LeafWrite& leaf = group.leaves[i];
    const Bytes elements(memory.data() + leaf.slot, leaf.size);
    if (!assignment.source.on_device) gather_on_host(assignment, leaf, elements);
    if (!assignment.keeps_fill && is_fill(*assignment.array->metadata, elements)) return;
    try {
      encoded[i] =
          assignment.chain->encode(elements, permute<std::int64_t>(leaf.shape, assignment.order));
    } catch (...) {
      throw error_at(*assignment.array, leaf.object->key());
    }
  });
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    const LeafWrite& leaf = group.leaves[i];
    if (const auto& bytes = encoded[i]) leaf.object->append(bytes->bytes);
    leaf.object->end_leaf(leaf);
  }
}

}  // namespace zj
