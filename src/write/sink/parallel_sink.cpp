#include <algorithm>
#include <span>
#include <vector>

#include "base/parallel.hpp"
#include "runtime/tuning.hpp"
#include "write/appender.hpp"
#include "write/sink/leaf_reader.hpp"

namespace zj {
namespace {

/// Leaves room in one file for each leaf, and then has several threads fill that, a portion each.
class ParallelSink final : public Sink, Immovable {
 public:
  ParallelSink(DevicePool* pool, SinkThreads& threads, const SinkQuery& query)
      : pool_(pool), threads_(threads), checksum_size_(query.checksum_size) {
    const std::size_t share = Tuning::kThreadsPerFile / ++threads_.large_files;
    const std::size_t most = std::min(threads_.count, query.object_size / Tuning::kLeastDelivery);
    portion_size_ = ceil_div(query.object_size, std::clamp<std::size_t>(share, 1, most));
  }
  ~ParallelSink() override { --threads_.large_files; }

  void append(ObjectWrite& object, const StoredLeaf& leaf) override {
    if (leaf.finish) {
      add(object, leaf, leaf.head.size() + leaf.packed.size() + checksum_size_);
      return;
    }
    add_cut(object, leaf.head, &StoredLeaf::head);
    add_cut(object, leaf.packed, &StoredLeaf::packed);
  }

  void finish(ObjectWrite& object) override {
    if (portions_.size() > 1) object.prepare_sharing();
    for_each_index(threads_.pool, portions_.size() - 1, portions_.size(),
                   [&](std::size_t i) { store(object, portions_[i]); });
  }

 private:
  struct Portion {
    /// In the file.
    ByteRange range;
    ConstBytes packed;
    std::vector<StoredLeaf> pieces;
  };

  [[nodiscard]] std::uint64_t room() const {
    return portions_.empty() ? 0
                             : portion_size_ - std::min(portion_size_, portions_.back().range.size);
  }

  void add(ObjectWrite& object, const StoredLeaf& piece, std::uint64_t size) {
    const std::uint64_t offset = object.skip(size);
    if (room() == 0) portions_.push_back({.range = {.offset = offset}});
    auto& [range, packed, pieces] = portions_.back();
    range.size += size;
    packed = {(packed.empty() ? piece.packed : packed).data(), packed.size() + piece.packed.size()};
    pieces.push_back(piece);
  }

  void add_cut(ObjectWrite& object, ConstBytes bytes, ConstBytes StoredLeaf::* part) {
    while (!bytes.empty()) {
      const std::uint64_t size = std::min(bytes.size(), room() > 0 ? room() : portion_size_);
      StoredLeaf piece;
      piece.*part = bytes.first(size);
      add(object, piece, size);
      bytes = bytes.subspan(size);
    }
  }

  void store(ObjectWrite& object, const Portion& portion) const {
    const auto write = [&](std::uint64_t offset, ConstBytes bytes) {
      object.named([&] { object.write_at(offset, bytes); });
    };
    Appender file(write, Tuning::kLeastWrite, portion.range.offset);
    LeafReader reader(pool_, portion.packed);
    for (const StoredLeaf& piece : portion.pieces) {
      reader.read(object, piece, [&](ConstBytes bytes) { file.append(bytes); });
    }
    file.finish();
    if (file.end() != portion.range.end()) fail(ErrorCode::internal, "a leaf has changed its size");
  }

  DevicePool* pool_;
  SinkThreads& threads_;
  std::uint64_t checksum_size_;
  std::uint64_t portion_size_ = 0;
  std::vector<Portion> portions_;
};

}  // namespace

std::unique_ptr<Sink> make_parallel_sink(DevicePool* pool, SinkThreads& threads,
                                         const SinkQuery& query) {
  if (!query.alone || query.doubted || query.object_size < 2 * Tuning::kLeastDelivery)
    return nullptr;
  ObjectWrite& object = *query.object;
  bool suited = false;
  object.named([&] { suited = object.can_share(); });
  return suited ? std::make_unique<ParallelSink>(pool, threads, query) : nullptr;
}

}  // namespace zj
