// The last step of `DeviceEncoder`: packed bytes go to their objects, through sinks.
#include "base/parallel.hpp"
#include "base/trace.hpp"
#include "runtime/tuning.hpp"
#include "write/gpu/device_encoder.hpp"
#include "write/sink/sink.hpp"

namespace zj {

StoredLeaf DeviceEncoder::stored_leaf(const Chunk& chunk) const {
  StoredLeaf leaf{.head = chunk.head,
                  .packed = {workspace_.front() + chunk.packed.offset, chunk.packed.size}};
  if (digests_.count > 0) {
    store_le(leaf.digest.emplace().data(), workspace_.on_host(digests_)[chunk.first_stream]);
  }
  return leaf;
}

void DeviceEncoder::deliver_run(std::size_t first, std::size_t last) const {
  const TraceRange trace("store");
  const std::uint64_t start = chunks_[first].packed.offset;
  SinkQuery query{.packed = {workspace_.front() + start, chunks_[last - 1].packed.end() - start},
                  .checksums = format_.program.checksummed ? &*assignment_.chain : nullptr};
  for (std::size_t i = first; i < last; ++i) {
    if (query.object == nullptr && !chunks_[i].absent) query.object = group_.leaves[i].object;
    if (query.object == group_.leaves[i].object) query.object_size += chunks_[i].packed.size;
  }
  const auto sink = make_sink(pool_, query);
  for (std::size_t i = first; i < last; ++i) {
    const LeafWrite& leaf = group_.leaves[i];
    if (!chunks_[i].absent) sink->append(*leaf.object, stored_leaf(chunks_[i]));
    if (i + 1 == last || group_.leaves[i + 1].object != leaf.object) sink->finish(*leaf.object);
    leaf.object->end_leaf(leaf);
  }
}

void DeviceEncoder::deliver(ThreadPool& pool, std::size_t helpers) const {
  std::vector<std::size_t> starts{0};
  for (std::size_t i = 1; i < chunks_.size(); ++i) {
    if (group_.leaves[i].object != group_.leaves[i - 1].object &&
        chunks_[i].packed.offset - chunks_[starts.back()].packed.offset >= Tuning::kLeastDelivery) {
      starts.push_back(i);
    }
  }
  starts.push_back(chunks_.size());
  for_each_index(pool, helpers, starts.size() - 1,
                 [&](std::size_t run) { deliver_run(starts[run], starts[run + 1]); });
}

}  // namespace zj
