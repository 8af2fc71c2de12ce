#include "write/sink/sink.hpp"

#include <vector>

namespace zj {
namespace {

/// Brings the packed bytes to the host through pinned windows.
class HostSink final : public Sink {
 public:
  HostSink(DevicePool& pool, const SinkQuery& query) : download_(pool, query.packed) {}

  void append(ObjectWrite& object, const StoredLeaf& leaf) override {
    if (!leaf.finish) {
      bring(leaf, [&](ConstBytes bytes) { object.append(bytes); });
      return;
    }
    whole_.clear();
    whole_.reserve(leaf.head.size() + leaf.packed.size());
    bring(leaf, [&](ConstBytes bytes) { whole_.insert(whole_.end(), bytes.begin(), bytes.end()); });
    Encoded stored;
    object.named([&] { stored = leaf.finish(whole_); });
    object.append(stored.bytes);
  }

 private:
  template <class Put>
  void bring(const StoredLeaf& leaf, Put put) {
    put(leaf.head);
    for (std::uint64_t at = 0; at < leaf.packed.size();) {
      const Bytes bytes = download_.next(leaf.packed.size() - at);
      put(bytes);
      at += bytes.size();
    }
  }

  Download download_;
  std::vector<std::uint8_t> whole_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(DevicePool& pool, const SinkQuery& query) {
  if (auto cufile = make_cufile_sink(pool, query)) return cufile;
  return std::make_unique<HostSink>(pool, query);
}

}  // namespace zj
