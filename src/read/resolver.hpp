#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plan/leaf.hpp"
#include "read/disk_cache.hpp"
#include "read/scheduler.hpp"
#include "runtime/budget.hpp"
#include "runtime/lru_cache.hpp"

namespace zj {

/// Drives planning through the rounds that need stored bytes: it opens each touched chunk, reads
/// shard indexes and Blosc tables, and hands the resulting batches to the scheduler.
class Resolver {
 public:
  /// `disk_cache` may be null.
  Resolver(Scheduler& scheduler, ThreadPool& blocking, Stats& stats, const Budget& budget,
           DiskCache* disk_cache)
      : scheduler_(scheduler),
        blocking_(blocking),
        stats_(stats),
        disk_cache_(disk_cache),
        tables_(budget.tables),
        objects_(kept_.share()),
        ahead_(budget.initial_reads, pageable_memory(), stats.host_memory),
        opened_(budget.tables / 8),
        known_(budget.tables / 8) {}

  /// Queues the planning of every chunk that the attempt's phase touches.
  void start(const std::shared_ptr<ProducerGuard>& producer);

 private:
  /// What an entry of a cache costs beside its content.
  static constexpr std::size_t kEntryOverhead = 256;

  struct Level;
  class Recheck;
  struct Listing;
  class Slice;
  struct Fetched;
  struct Visit;
  using VisitPtr = std::shared_ptr<Visit>;

  /// A shard index, or a Blosc header and block table.
  struct Table {
    BloscHeader blosc;
    std::vector<ByteRange> ranges;
  };

  struct Confirmation {
    Unwanted unwanted;
    DiskObject::Confirmed confirmed;
  };

  /// Lists the chunks of entries until none is left. The call that ends the last queues them all.
  void list(const std::shared_ptr<ProducerGuard>& producer, Listing& listing);
  void queue(const std::shared_ptr<ProducerGuard>& producer,
             const std::shared_ptr<const Level>& level,
             const std::shared_ptr<Recheck>& recheck = nullptr);
  [[nodiscard]] std::size_t slice_size(const Level& level) const;
  [[nodiscard]] std::size_t high_latency_weight(const Level& level) const;
  void visit_slice(const std::shared_ptr<const Level>& level, const std::shared_ptr<Slice>& slice,
                   std::size_t first, std::size_t last, const std::shared_ptr<Permit>& permit);

  void open(const VisitPtr& visit, const std::shared_ptr<Permit>& permit);
  [[nodiscard]] OpenDone on_opened(const VisitPtr& visit, const std::shared_ptr<Permit>& permit,
                                   bool keep);
  void keep_object(const Visit& visit, std::shared_ptr<Object> object);
  void open_from_disk(const VisitPtr& visit, const std::shared_ptr<Permit>& permit,
                      const DiskCache::Found& found);
  /// The version that an earlier read found, if it spares this one a round trip. Otherwise null.
  [[nodiscard]] std::shared_ptr<Object> known_object(const Visit& visit);
  void confirm_known(const Visit& visit, const std::shared_ptr<Permit>& permit,
                     const std::shared_ptr<Object>& known);
  void remember(const StoredChunk& chunk, const Object& object);
  /// For an object that is read while the store is asked whether it is still current. The attempt
  /// cannot end before `confirmed` has the answer, and starts afresh if that is no.
  [[nodiscard]] Confirmation confirm_meanwhile(const Visit& visit,
                                               const std::shared_ptr<Permit>& permit,
                                               const std::shared_ptr<Object>& object);
  /// `found` is null unless the object is to fill the disk cache.
  void open_in_store(const VisitPtr& visit, const std::shared_ptr<Permit>& permit,
                     const DiskCache::Found* found);
  /// Sets what a high-latency store is to fetch with the open.
  void plan_initial_read(Visit& visit, bool fills_disk_cache);
  void enter(const VisitPtr& visit);
  void read_index(const VisitPtr& visit);
  void enter_shard(const VisitPtr& visit, std::shared_ptr<const Table> index);
  void read_block_table(const VisitPtr& visit, std::uint64_t size);

  /// Extends the visit's buffer to hold `range` of its chunk, and then calls `next` with it.
  template <class Next>
  void read(const VisitPtr& visit, ByteRange range, Next next);
  /// Runs `step` on a worker. What it throws, or else `error`, fails the read.
  template <class Step>
  void resume(VisitPtr visit, std::optional<Error> error, Step step);

  [[nodiscard]] std::shared_ptr<const Table> cached_table(Visit& visit, std::uint64_t stored_size);
  std::shared_ptr<const Table> keep_table(Visit& visit, Table table);

  Scheduler& scheduler_;
  ThreadPool& blocking_;
  Stats& stats_;
  DiskCache* disk_cache_;
  /// Keyed by the object's version, so a replaced chunk never meets an old table.
  LruCache<const Table> tables_;
  DescriptorQuota kept_{DescriptorQuota::Purpose::kept};
  /// Open objects of immutable arrays.
  LruCache<Object> objects_;
  /// Holds the bytes that are fetched while a chunk in a high-latency store is opened. If it is
  /// full, the open fetches less and does not wait.
  Arena ahead_;
  /// The chunks in such stores that were opened before. A cache may hold their bytes, so the next
  /// open fetches little more than their version.
  LruCache<const bool> opened_;
  /// The last versions of those whose bytes take a second request.
  LruCache<const Reopen> known_;
};

}  // namespace zj
