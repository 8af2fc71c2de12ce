// What the resolver keeps of a read between its rounds.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

#include "plan/leaf.hpp"
#include "read/chunk_cache.hpp"
#include "read/resolver.hpp"
#include "read/router.hpp"
#include "runtime/metadata_check.hpp"

namespace zj {

/// The touched chunks of an array, or the touched inner chunks of one shard.
struct Resolver::Level {
  const Array* array = nullptr;
  const CodecChain* chain = nullptr;
  /// Dimension k of what the chain is given is dimension `order[k]` of the array.
  std::vector<int> order;
  std::vector<GridAxis> grid;
  std::unique_ptr<const ChunkList> chunks;
  /// How many chunks the whole read has at this depth, if all shards are like this one.
  double peers = 0;
  Quota quota = Quota::inner;
  std::size_t weight = 1;
  bool uses_disk_cache = false;
  /// For `DiskCache::find`.
  mutable std::atomic<std::uint64_t> promise = 0;

  /// What has been found absent. If both a chunk and the document are, the array was deleted.
  enum Absent : std::uint8_t { kChunk = 1, kDocument = 2 };
  mutable std::atomic<int> absent = 0;

  // For a shard:
  std::uint64_t depth = 0;
  std::shared_ptr<Object> object;
  std::string key;
  std::uint64_t offset = 0;
  Shape index_shape;
  std::shared_ptr<const Table> index;

  /// Unless empty, the order in which to visit `chunks`.
  std::vector<std::size_t> sequence;

  void note_absent(Absent what, Request& request) const {
    if ((absent.fetch_or(what) | what) == (kChunk | kDocument)) {
      request.explain(array->check->gone());
    }
  }

  /// Where the shard's index has a chunk.
  [[nodiscard]] ByteRange stored_range(ShapeView coords) const {
    std::int64_t entry = 0;
    for (std::size_t k = 0; k < order.size(); ++k)
      entry = (entry * index_shape[k]) + coords[order[k]];
    return index->ranges[entry];
  }

  /// Makes neighbours in the shard follow each other, so that their ranges merge. zarr-python, for
  /// one, stores them in Morton order.
  void follow_stored_order() {
    std::vector<std::uint64_t> offsets(chunks->size());
    for (std::size_t i = 0; i < offsets.size(); ++i)
      offsets[i] = stored_range(chunks->at(i).coords).offset;
    sequence.resize(offsets.size());
    std::iota(sequence.begin(), sequence.end(), 0);
    std::ranges::sort(sequence, {}, [&](std::size_t i) { return offsets[i]; });
  }

  /// Without its key and its extent.
  [[nodiscard]] StoredChunk chunk_at(std::size_t i) const {
    StoredChunk chunk{
        .array = array, .chain = chain, .touched = chunks->at(sequence.empty() ? i : sequence[i])};
    for (const int k : chain->order()) chunk.order.push_back(order[k]);
    return chunk;
  }
};

/// Checks an array's stored metadata when it is released, which is once all the chunks have been
/// opened: whatever replaced the array before that is then seen. In a high-latency store it is once
/// they have all been asked for, so that the check shares their round trip.
class Resolver::Recheck : Immovable {
 public:
  Recheck(std::shared_ptr<Attempt> attempt, std::shared_ptr<const Level> level,
          std::span<const Selection> selections, Resolver& resolver)
      : attempt_(std::move(attempt)),
        level_(std::move(level)),
        selections_(selections),
        resolver_(resolver) {}
  ~Recheck();

 private:
  std::shared_ptr<Attempt> attempt_;
  std::shared_ptr<const Level> level_;
  std::span<const Selection> selections_;
  Resolver& resolver_;
};

/// The entries of a read, whose chunks several threads may list.
struct Resolver::Listing {
  std::span<const BoundView::Entry> entries;
  /// For each entry. Null for a constant.
  std::vector<std::shared_ptr<Level>> levels = decltype(levels)(entries.size());
  std::atomic<std::size_t> taken = 0;
  std::atomic<std::size_t> done = 0;
};

/// Some chunks that share batches. Their last batches go out when the last of them is planned.
class Resolver::Slice : Immovable {
 public:
  Slice(const std::shared_ptr<ProducerGuard>& producer, Scheduler& scheduler,
        std::shared_ptr<Recheck> recheck = nullptr)
      : recheck_(std::move(recheck)),
        producer_(producer),
        batcher_(producer, [&scheduler](Batch b) { scheduler.push(std::move(b)); }) {}
  ~Slice() {
    attempt().request->guard([&] { batcher_.flush(); });
  }

  [[nodiscard]] const std::shared_ptr<ProducerGuard>& producer() const { return producer_; }
  [[nodiscard]] Attempt& attempt() const { return *producer_->attempt(); }

  void add(PlannedLeaf planned, const std::shared_ptr<Object>& object, double peers) {
    const auto leaf = std::make_shared<const Leaf>(std::move(planned.leaf));
    const auto stretches = choose_routes(attempt(), *leaf, planned.units, *object, peers);
    const std::scoped_lock lock(mutex_);
    for (const Stretch& stretch : stretches) {
      const std::shared_ptr<Object> cached = stretch.run;
      batcher_.add(leaf, cached ? cached : object, stretch.run.get(), planned.units, stretch.units,
                   stretch.route);
    }
  }

 private:
  std::shared_ptr<Recheck> recheck_;
  std::shared_ptr<ProducerGuard> producer_;
  std::mutex mutex_;
  Batcher batcher_;
};

/// What a high-latency store is asked to fetch with an open.
struct Resolver::Fetched {
  InitialRead ahead;
  Arena::Lease memory;
};

/// One chunk on its way through the rounds.
struct Resolver::Visit {
  std::shared_ptr<Slice> slice;  // first, so that it is released last
  std::shared_ptr<const Level> level;
  std::shared_ptr<Permit> permit;
  StoredChunk chunk;
  std::shared_ptr<Object> object;
  std::unique_ptr<Fetched> fetched;
  std::vector<std::uint8_t> buffer;
  RangeRead reading{};
  /// Empty unless its table is to be cached.
  std::string table_key;

  void add(PlannedLeaf planned) const { slice->add(std::move(planned), object, level->peers); }

  void add_fill();

  [[nodiscard]] Unwanted unwanted() const {
    return [&attempt = slice->attempt()] { return attempt.stopped(); };
  }
};

// NOLINTBEGIN(misc-no-recursion): as deep as shards are nested
template <class Step>
void Resolver::resume(VisitPtr visit, std::optional<Error> error, Step step) {
  scheduler_.dispatch(
      [this, visit = std::move(visit), error = std::move(error), step = std::move(step)] {
        Attempt& attempt = visit->slice->attempt();
        const StoredChunk& chunk = visit->chunk;
        try {
          if (error)
            report_store_error(attempt, *chunk.array, chunk.key, visit->object.get(), *error);
          if (!attempt.stopped()) step(visit);
        } catch (...) {
          attempt.request->fail(error_at(*chunk.array, chunk.key));
        }
        if (attempt.stopped()) scheduler_.purge();
      });
}
// NOLINTEND(misc-no-recursion)

}  // namespace zj
