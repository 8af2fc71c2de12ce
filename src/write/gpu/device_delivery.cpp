// The last step of `DeviceEncoder`: packed bytes go to their objects, through sinks.
#include "base/parallel.hpp"
#include "base/trace.hpp"
#include "runtime/tuning.hpp"
#include "write/gpu/device_encoder.hpp"
#include "write/host/encoder.hpp"
#include "write/sink/sink.hpp"

namespace zj {

StoredLeaf DeviceEncoder::stored_leaf(const LeafWrite& leaf, const Chunk& chunk) const {
  StoredLeaf stored{.head = chunk.head,
                    .packed = {packed_ + chunk.packed.offset, chunk.packed.size}};
  if (chunk.doubted) {
    stored.finish = [this, &leaf](Bytes bytes) { return encode_leaf(assignment_, leaf, bytes); };
  } else if (format_.program.checksummed) {
    stored.finish = [this](Bytes bytes) { return assignment_.chain->add_checksums(bytes); };
  }
  return stored;
}

void DeviceEncoder::deliver_run(SinkThreads& threads, std::size_t first, std::size_t last) const {
  const TraceRange trace("store");
  const std::uint64_t start = chunks_[first].packed.offset;
  SinkQuery query{
      .packed = {packed_ + start, chunks_[last - 1].packed.end() - start},
      .checksum_size = format_.program.checksummed ? assignment_.chain->checksum_size() : 0,
      .alone = group_.leaves[first].object == group_.leaves[last - 1].object};
  for (std::size_t i = first; i < last; ++i) {
    const Chunk& chunk = chunks_[i];
    if (chunk.absent) continue;
    query.doubted |= chunk.doubted;
    if (query.object == nullptr) query.object = group_.leaves[i].object;
    if (query.object == group_.leaves[i].object)
      query.object_size += chunk.head.size() + chunk.packed.size;
  }
  const auto sink = make_sink(&pool_, threads, query);
  for (std::size_t i = first; i < last; ++i) {
    const LeafWrite& leaf = group_.leaves[i];
    if (!chunks_[i].absent) sink->append(*leaf.object, stored_leaf(leaf, chunks_[i]));
    if (i + 1 == last || group_.leaves[i + 1].object != leaf.object) sink->finish(*leaf.object);
    leaf.object->end_leaf(leaf);
  }
}

void DeviceEncoder::deliver(SinkThreads& threads, std::size_t helpers) const {
  std::vector<std::size_t> starts{0};
  std::uint64_t load = 0;
  for (std::size_t i = 1; i < chunks_.size(); ++i) {
    load += chunks_[i - 1].packed.size;
    if (group_.leaves[i].object == group_.leaves[i - 1].object) continue;
    load += Tuning::kObjectLoad;
    if (load < Tuning::kLeastDelivery) continue;
    starts.push_back(i);
    load = 0;
  }
  starts.push_back(chunks_.size());
  for_each_index(threads.pool, helpers, starts.size() - 1,
                 [&](std::size_t run) { deliver_run(threads, starts[run], starts[run + 1]); });
}

}  // namespace zj
