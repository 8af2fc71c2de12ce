#include "write/group_writer.hpp"

#include <algorithm>
#include <cstring>

#include "base/parallel.hpp"
#include "codec/elements.hpp"
#include "runtime/tuning.hpp"
#include "write/gpu/cost_model.hpp"
#include "write/gpu/device_gather.hpp"
#include "write/host/encoder.hpp"
#include "write/host/gather.hpp"
#include "write/merge.hpp"
#include "write/object_write.hpp"

namespace zj {
namespace {

std::uint64_t share_of(double size, std::size_t ways) {
  return static_cast<std::uint64_t>(
      std::min(size / static_cast<double>(ways), static_cast<double>(kGiB)));
}

}  // namespace

GroupWriter::GroupWriter(const WriterOptions& options, Engine& engine, ThreadPool& workers,
                         Stats& stats)
    : options_(options),
      engine_(engine),
      workers_(workers),
      stats_(stats),
      pageable_(options.budget.write_pageable, allocate_pages, stats.host_memory),
      device_(options.device != nullptr
                  ? std::make_unique<DevicePool>(*options.device, options.budget, options.io, stats)
                  : nullptr),
      sink_threads_(options.threads) {}

std::optional<WriteRoute> GroupWriter::device_route(const Assignment& assignment,
                                                    double size) const {
  if (!assignment.source.on_device || options_.encoder == Encoder::host) return std::nullopt;
  const bool automatic = options_.encoder == Encoder::automatic;
  const auto format = device_format(assignment, device_->device);
  if (!format) return std::nullopt;
  // Only what the device encodes can leave by cuFile.
  if (automatic && options_.io != Io::cufile && format->codec) {
    const EncodeWorkload workload{.codec = *format->codec,
                                  .stream_size = static_cast<double>(format->stream_size),
                                  .leaf_size = static_cast<double>(assignment.leaf_size),
                                  .total_size = size};
    if (!device_encodes_sooner(workload, options_.threads, device_->device.speed()))
      return std::nullopt;
  }
  const bool zstd = format->codec == DeviceCodec::zstd;
  const std::uint64_t slice =
      zstd ? std::max(share_of(size, 2), Tuning::kLeastZstdSlice)
           : std::max(share_of(size, options_.threads), Tuning::kLeastDeviceSlice);
  // The rest is for the bytes that are being stored, or for other groups.
  const std::uint64_t room = device_->memory.budget() / 4 * (zstd ? 3 : 1);
  const auto needs = [&](std::uint64_t group) {
    return footprint(*format, device_->device, std::max(group, assignment.leaf_size));
  };
  std::uint64_t group = std::min(slice, zstd ? Tuning::kLargestZstdGroup : Tuning::kLargestGroup);
  while (group > std::max(assignment.leaf_size, kMiB) && needs(group) > room) group = group / 4 * 3;
  if (automatic && needs(group) > device_->memory.budget()) return std::nullopt;
  return WriteRoute{.format = format, .slice_size = group, .group_size = group};
}

WriteRoute GroupWriter::route(const Assignment& assignment, double size) const {
  if (const auto on_device = device_route(assignment, size)) return *on_device;
  WriteRoute route{
      .slice_size = std::clamp(share_of(size, options_.threads), Tuning::kLeastHostSlice,
                               Tuning::kLargestHostSlice),
      .group_size = std::min(Tuning::kLargestGroup, pageable_.budget() / options_.threads)};
  if (assignment.source.on_device) {
    route.group_size = std::min(route.group_size, device_->memory.budget() / 2);
  }
  return route;
}

void GroupWriter::write(const Assignment& assignment, const WriteRoute& route, LeafGroup& group) {
  std::uint64_t size = 0;
  for (const LeafWrite& leaf : group.leaves) size += leaf.size;
  if (route.format && write_from_device(assignment, *route.format, group)) {
    stats_.bytes_encoded_gpu += size;
  } else {
    write_from_host(assignment, group);
    stats_.bytes_encoded_cpu += size;
  }
}

bool GroupWriter::write_from_device(const Assignment& assignment, const DeviceFormat& format,
                                    LeafGroup& group) {
  Workspace workspace(*device_);
  DeviceGather gather(assignment, group, workspace);
  DeviceEncoder encoder(assignment, format, group, *device_, workspace);
  try {
    workspace.acquire();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory && options_.encoder == Encoder::automatic)
      return false;
    throw;
  }
  encoder.complete_tables();
  gather.launch(engine_);
  encoder.encode();
  gather.check();
  const auto drafts = sink_drafts_.take(0, options_.threads - 1);
  encoder.deliver(sink_threads_, drafts.count());
  return true;
}

void GroupWriter::download(const Assignment& assignment, LeafGroup& group, std::uint8_t* elements) {
  Workspace workspace(*device_);
  DeviceGather gather(assignment, group, workspace);
  workspace.acquire();
  gather.launch(engine_);
  workspace.finish();
  gather.check();
  Download download(*device_, {workspace.data(), group.size});
  for (std::uint64_t at = 0; at < group.size;) {
    const Bytes bytes = download.next(group.size);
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
  const std::size_t helpers =
      std::min(options_.threads - 1, group.size / Tuning::kLargestHostSlice);
  for_each_index(workers_, helpers, encoded.size(), [&](std::size_t i) {
    const LeafWrite& leaf = group.leaves[i];
    const Bytes elements(memory.data() + leaf.slot, leaf.size);
    leaf.object->named([&] {
      if (!assignment.source.on_device) gather_on_host(assignment, leaf, elements);
      const ArrayMetadata& array = *assignment.array->metadata;
      if (!assignment.keeps_fill && all_equal(elements, array.data_type, array.fill_value)) return;
      encoded[i] = encode_leaf(assignment, leaf, elements);
    });
  });
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    const LeafWrite& leaf = group.leaves[i];
    if (const auto& bytes = encoded[i]) leaf.object->append(bytes->bytes);
    leaf.object->end_leaf(leaf);
  }
}

}  // namespace zj
