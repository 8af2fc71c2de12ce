#pragma once

#include <optional>
#include <vector>

#include "write/sink/sink.hpp"

namespace zj {

/// Brings the stored bytes of a run of leaves to the host, in order, through pinned windows.
class LeafReader {
 public:
  /// `pool` may be null if nothing is `packed`.
  LeafReader(DevicePool* pool, ConstBytes packed) {
    if (!packed.empty()) download_.emplace(*pool, packed);
  }

  /// Gives `put` the next leaf, in pieces.
  template <class Put>
  void read(ObjectWrite& object, const StoredLeaf& leaf, Put put) {
    if (!leaf.finish) {
      bring(leaf, put);
      return;
    }
    whole_.clear();
    whole_.reserve(leaf.head.size() + leaf.packed.size());
    bring(leaf, [&](ConstBytes bytes) { whole_.insert(whole_.end(), bytes.begin(), bytes.end()); });
    Encoded stored;
    object.named([&] { stored = leaf.finish(whole_); });
    put(stored.bytes);
  }

 private:
  template <class Put>
  void bring(const StoredLeaf& leaf, Put put) {
    put(leaf.head);
    for (std::uint64_t at = 0; download_ && at < leaf.packed.size();) {
      const Bytes bytes = download_->next(leaf.packed.size() - at);
      put(bytes);
      at += bytes.size();
    }
  }

  std::optional<Download> download_;
  std::vector<std::uint8_t> whole_;
};

}  // namespace zj
