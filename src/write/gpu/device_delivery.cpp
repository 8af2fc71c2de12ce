// The last step of `DeviceEncoder`: packed bytes go to their objects, through the host or by
// cuFile.
#include "write/gpu/device_encoder.hpp"
#include "write/parallel.hpp"
#include "write/sink/cufile_sink.hpp"

namespace zj {
namespace {

/// Fewer stored bytes than this are not worth another thread.
constexpr std::uint64_t kLeastDelivery = 8 * kMiB;
/// Where a zstd frame says that it ends in a checksum.
constexpr std::size_t kZstdDescriptor = 4;
constexpr std::uint8_t kZstdHasChecksum = 0x04;

}  // namespace

std::array<std::uint8_t, 4> DeviceEncoder::digest_of(const Chunk& chunk) const {
  std::array<std::uint8_t, 4> digest{};
  store_le(digest.data(), workspace_.on_host(digests_)[chunk.first_stream]);
  return digest;
}

void DeviceEncoder::deliver(const LeafWrite& leaf, const Chunk& chunk, Download& download) const {
  std::vector<std::uint8_t> whole;
  const auto put = [&](ConstBytes bytes) {
    if (format_.layout.checksummed) {
      whole.insert(whole.end(), bytes.begin(), bytes.end());
    } else {
      leaf.object->append(bytes);
    }
  };
  put(chunk.head);
  for (std::uint64_t at = 0; at < chunk.packed.size;) {
    const Bytes bytes = download.next(chunk.packed.size - at);
    if (digests_.count > 0 && at <= kZstdDescriptor && kZstdDescriptor < at + bytes.size()) {
      bytes[kZstdDescriptor - at] |= kZstdHasChecksum;
    }
    put(bytes);
    at += bytes.size();
  }
  if (digests_.count > 0) put(digest_of(chunk));
  if (!whole.empty()) leaf.object->append(assignment_.chain->add_checksums(whole).bytes);
}

void DeviceEncoder::deliver(const LeafWrite& leaf, const Chunk& chunk, CufileSink& sink) const {
  ObjectWrite& object = *leaf.object;
  ConstBytes packed(workspace_.front() + chunk.packed.offset, chunk.packed.size);
  sink.append(object, chunk.head);
  if (digests_.count > 0) {
    std::array<std::uint8_t, kZstdDescriptor + 1> start{};
    std::ranges::copy(Download(pool_, packed.first(start.size())).next(start.size()), start.data());
    start.back() |= kZstdHasChecksum;
    sink.append(object, start);
    packed = packed.subspan(start.size());
  }
  sink.append(object, packed);
  if (digests_.count > 0) sink.append(object, digest_of(chunk));
}

bool DeviceEncoder::takes_cufile(std::size_t first, std::size_t last) const {
  // The host computes a checksum over the stored bytes.
  if (!pool_.cufile || format_.layout.checksummed) return false;
  ObjectWrite* object = nullptr;
  std::uint64_t size = 0;
  for (std::size_t i = first; i < last; ++i) {
    if (object == nullptr && !chunks_[i].absent) object = group_.leaves[i].object;
    if (object == group_.leaves[i].object) size += chunks_[i].packed.size;
  }
  return object != nullptr && CufileSink::suits(pool_, *object, size);
}

void DeviceEncoder::deliver_by_host(std::size_t first, std::size_t last) const {
  const std::uint64_t start = chunks_[first].packed.offset;
  Download download(pool_, {workspace_.front() + start, chunks_[last - 1].packed.end() - start});
  for (std::size_t i = first; i < last; ++i) {
    const LeafWrite& leaf = group_.leaves[i];
    if (!chunks_[i].absent) deliver(leaf, chunks_[i], download);
    leaf.object->end_leaf(leaf);
  }
}

void DeviceEncoder::deliver_by_cufile(std::size_t first, std::size_t last) const {
  CufileSink sink(pool_);
  for (std::size_t i = first; i < last; ++i) {
    const LeafWrite& leaf = group_.leaves[i];
    if (!chunks_[i].absent) deliver(leaf, chunks_[i], sink);
    if (i + 1 == last || group_.leaves[i + 1].object != leaf.object) sink.finish(*leaf.object);
    leaf.object->end_leaf(leaf);
  }
}

void DeviceEncoder::deliver(ThreadPool& pool, std::size_t helpers) const {
  std::vector<std::size_t> starts{0};
  for (std::size_t i = 1; i < chunks_.size(); ++i) {
    if (group_.leaves[i].object != group_.leaves[i - 1].object &&
        chunks_[i].packed.offset - chunks_[starts.back()].packed.offset >= kLeastDelivery) {
      starts.push_back(i);
    }
  }
  starts.push_back(chunks_.size());
  for_each_index(pool, helpers, starts.size() - 1, [&](std::size_t run) {
    if (takes_cufile(starts[run], starts[run + 1])) {
      deliver_by_cufile(starts[run], starts[run + 1]);
    } else {
      deliver_by_host(starts[run], starts[run + 1]);
    }
  });
}

}  // namespace zj
