#include "write/sink/sink.hpp"

#include <vector>

namespace zj {
namespace {

/// Brings the packed bytes to the host through pinned windows.
class HostSink final : public Sink {
 public:
  HostSink(DevicePool& pool, const SinkQuery& query)
      : download_(pool, query.packed), checksums_(query.checksums) {}

  void append(ObjectWrite& object, const StoredLeaf& leaf) override {
    std::vector<std::uint8_t> whole;
    const auto put = [&](ConstBytes bytes) {
      if (checksums_ != nullptr) {
        whole.insert(whole.end(), bytes.begin(), bytes.end());
      } else {
        object.append(bytes);
      }
    };
    put(leaf.head);
    for (std::uint64_t at = 0; at < leaf.packed.size();) {
      const Bytes bytes = download_.next(leaf.packed.size() - at);
      if (leaf.digest && at <= kZstdDescriptor && kZstdDescriptor < at + bytes.size()) {
        bytes[kZstdDescriptor - at] |= kZstdHasChecksum;
      }
      put(bytes);
      at += bytes.size();
    }
    if (leaf.digest) put(*leaf.digest);
    if (checksums_ != nullptr && !whole.empty())
      object.append(checksums_->add_checksums(whole).bytes);
  }

 private:
  Download download_;
  const CodecChain* checksums_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(DevicePool& pool, const SinkQuery& query) {
  if (auto cufile = make_cufile_sink(pool, query)) return cufile;
  return std::make_unique<HostSink>(pool, query);
}

}  // namespace zj
