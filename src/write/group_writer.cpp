#include "write/group_writer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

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

std::uint64_t decoded_size(const LeafGroup& group) {
  std::uint64_t size = 0;
  for (const LeafWrite& leaf : group.leaves) size += leaf.size;
  return size;
}

void stop_if_failed(const LeafGroup& group) {
  for (const LeafWrite& leaf : group.leaves) {
    for (const Layer& layer : leaf.layers) {
      if (layer.assignment->request->failed())
        fail(ErrorCode::cancelled, "the write was cancelled");
    }
  }
}

/// Parts of at most `size` bytes, or of one leaf.
std::vector<LeafGroup> parts_of(LeafGroup& group, std::uint64_t size) {
  std::vector<LeafGroup> parts;
  for (LeafWrite& leaf : group.leaves) {
    if (parts.empty() || parts.back().size + leaf.size > size) parts.emplace_back();
    parts.back().add(std::move(leaf));
  }
  return parts;
}

/// A group on its way through the device.
struct DeviceGroup {
  DeviceGroup(const Assignment& assignment, const DeviceFormat& format, LeafGroup& group,
              DevicePool& pool)
      : workspace(pool),
        gather(assignment, group, workspace),
        encoder(assignment, format, group, pool, workspace) {}

  Workspace workspace;
  DeviceGather gather;
  DeviceEncoder encoder;
};

struct HostGroup {
  /// The elements, and any strings that they point to. Encoded bytes may lie in them.
  Arena::Lease memory;
  std::vector<std::shared_ptr<Request>> strings;
  std::vector<std::optional<Encoded>> encoded;
};

/// Hands the leaves that the host has encoded to their objects.
void deliver(const LeafGroup& group, std::span<const std::optional<Encoded>> encoded,
             SinkThreads& threads) {
  const std::size_t count = group.leaves.size();
  for (std::size_t first = 0, last = 0; first < count; first = last) {
    ObjectWrite& object = *group.leaves[first].object;
    SinkQuery query{.object = &object, .alone = true};
    for (; last < count && group.leaves[last].object == &object; ++last) {
      if (const auto& stored = encoded[last]) query.object_size += stored->bytes.size();
    }
    const auto sink = make_sink(nullptr, threads, query);
    for (std::size_t i = first; i < last; ++i) {
      if (const auto& stored = encoded[i]) sink->append(object, {.head = stored->bytes});
      if (i + 1 == last) sink->finish(object);
      object.end_leaf(group.leaves[i]);
    }
  }
}

}  // namespace

GroupWriter::GroupWriter(const WriterOptions& options, Engine& engine, ThreadPool& workers,
                         Stats& stats)
    : options_(options),
      engine_(engine),
      workers_(workers),
      stats_(stats),
      pageable_(options.budget.write_pageable, pageable_memory(), stats.host_memory),
      device_(options.device != nullptr
                  ? std::make_unique<DevicePool>(*options.device, options.budget, options.io, stats)
                  : nullptr),
      sink_threads_{.count = options.threads} {}

std::optional<WriteRoute> GroupWriter::device_route(const Assignment& assignment,
                                                    double size) const {
  if (!assignment.source.on_device || options_.encoder == Encoder::host) return std::nullopt;
  const bool automatic = options_.encoder == Encoder::automatic;
  const auto format = device_format(assignment, options_.encoder);
  if (!format) return std::nullopt;
  // Only what the device encodes can leave by cuFile.
  if (automatic && options_.io != Io::cufile && format->options) {
    const EncodeWorkload workload{.codec = format->options->codec,
                                  .stream_size = static_cast<double>(format->stream_size),
                                  .leaf_size = static_cast<double>(assignment.leaf_size),
                                  .total_size = size,
                                  .hashed = format->digest == DigestKind::xxh64};
    if (!device_encodes_sooner(workload, options_.threads, device_->device.speed()))
      return std::nullopt;
  }
  const bool large = options_.encoder == Encoder::nvcomp && format->options &&
                     format->options->codec == DeviceCodec::zstd;
  std::uint64_t part =
      large ? std::clamp(share_of(size, 2), Tuning::kLeastNvcompSlice, Tuning::kLargestNvcompGroup)
            : std::clamp(share_of(size, options_.threads), Tuning::kLeastDeviceSlice,
                         Tuning::kLargestGroup);
  // The rest is for the bytes that are being stored, or for other groups.
  const std::uint64_t room = device_->memory.budget() / 4 * (large ? 3 : 1);
  const auto needs = [&](std::uint64_t group) {
    return footprint(*format, device_->device, std::max(group, assignment.leaf_size));
  };
  while (part > std::max(assignment.leaf_size, kMiB) && needs(part) > room) part = part / 4 * 3;
  if (automatic && needs(part) > device_->memory.budget()) return std::nullopt;
  return WriteRoute{.format = format, .slice_size = part, .part_size = part};
}

WriteRoute GroupWriter::host_route(const Assignment& assignment, double size) const {
  WriteRoute route{
      .slice_size = std::clamp(share_of(size, options_.threads), Tuning::kLeastHostSlice,
                               Tuning::kLargestHostSlice),
      .part_size = std::min(Tuning::kLargestGroup, pageable_.budget() / options_.threads)};
  if (assignment.source.on_device) {
    route.part_size = std::min(route.part_size, device_->memory.budget() / 2);
  }
  return route;
}

WriteRoute GroupWriter::route(const Assignment& assignment, double size) const {
  WriteRoute route = device_route(assignment, size).value_or(host_route(assignment, size));
  route.group_size = Tuning::kPlannedGroups * route.part_size;
  return route;
}

void GroupWriter::write(const Assignment& assignment, const WriteRoute& route, LeafGroup& group) {
  std::vector<LeafGroup> parts = parts_of(group, route.part_size);
  Delivery previous;
  for (LeafGroup& part : parts) {
    stop_if_failed(part);
    Delivery next;
    // Storing starts first and frees its memory itself, since encoding may wait for that.
    for_each_index(sink_threads_.pool, previous ? 1 : 0, 2, [&](std::size_t task) {
      if (task == 0) {
        if (previous) std::exchange(previous, nullptr)();
        return;
      }
      if (route.format) next = encode_on_device(assignment, *route.format, part);
      if (!next) next = encode_on_host(assignment, part);
    });
    previous = std::move(next);
  }
  if (previous) previous();
}

GroupWriter::Delivery GroupWriter::encode_on_device(const Assignment& assignment,
                                                    const DeviceFormat& format, LeafGroup& group) {
  auto work = std::make_shared<DeviceGroup>(assignment, format, group, *device_);
  try {
    work->workspace.acquire();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory && options_.encoder == Encoder::automatic)
      return {};
    throw;
  }
  work->encoder.complete_tables();
  work->gather.launch(engine_);
  if (!work->encoder.compress(sink_threads_.pool)) return {};
  work->gather.check();
  work->encoder.pack();
  const std::uint64_t doubted = work->encoder.doubted_size();
  // The host's threads share a group, but a delivery encodes an object's doubted leaves one by one.
  if (options_.encoder == Encoder::automatic && 2 * doubted > decoded_size(group)) return {};
  stats_.bytes_encoded_gpu += decoded_size(group) - doubted;
  stats_.bytes_encoded_cpu += doubted;
  return [this, work = std::move(work)] {
    const auto drafts = sink_drafts_.take(0, options_.threads - 1);
    work->encoder.deliver(sink_threads_, drafts.count());
  };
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

GroupWriter::Delivery GroupWriter::encode_on_host(const Assignment& assignment, LeafGroup& group) {
  auto work = std::make_shared<HostGroup>();
  const Arena::Lease& memory = work->memory = pageable_.acquire(group.size);
  if (assignment.source.on_device) {
    download(assignment, group, memory.data());
  } else {
    work->strings = read_backgrounds(engine_, assignment, group, memory.data());
  }

  auto& encoded = work->encoded;
  encoded.resize(group.leaves.size());
  const std::size_t helpers =
      std::min(options_.threads - 1, group.size / Tuning::kLargestHostSlice);
  for_each_index(workers_, helpers, encoded.size(), [&](std::size_t i) {
    const LeafWrite& leaf = group.leaves[i];
    const Bytes elements(memory.data() + leaf.slot, leaf.size);
    leaf.object->named([&] {
      if (!assignment.source.on_device) gather_on_host(assignment, leaf, elements);
      const ArrayMetadata& array = *assignment.array->metadata;
      const bool kept = assignment.keeps_fill || leaf.kept;
      if (!kept && all_equal(elements, array.data_type, array.fill_value)) return;
      encoded[i] = encode_leaf(assignment, leaf, elements);
    });
  });
  stats_.bytes_encoded_cpu += decoded_size(group);
  return [this, &group, work = std::move(work)] { deliver(group, work->encoded, sink_threads_); };
}

}  // namespace zj
