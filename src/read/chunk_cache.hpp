// Keeps fetched units for later reads, in host or in GPU memory.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "plan/framing.hpp"
#include "read/batch.hpp"
#include "runtime/arena.hpp"

namespace zj {

struct CachedUnit {
  ByteRange stored;
  /// Its bytes in the run.
  ByteRange held;
  /// Set where a GPU holds it still encoded.
  std::shared_ptr<const Framing> framing;
};

/// Neighbouring units of one chunk in one piece of a cache's memory. In host memory it holds their
/// stored bytes with the gaps between them, and reads as that part of the stored object.
class CachedRun final : public Object {
 public:
  CachedRun(ChunkCache& cache, std::string key, Arena::Lease memory)
      : cache_(cache), key_(std::move(key)), memory_(std::move(memory)) {}

  /// By stored offset. Complete before the run is inserted.
  std::vector<CachedUnit> units;

  [[nodiscard]] ChunkCache& cache() const { return cache_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::uint8_t* data() const { return memory_.data(); }
  [[nodiscard]] const CachedUnit& unit_at(ByteRange stored) const;
  /// For a run in host memory.
  [[nodiscard]] Bytes bytes(ByteRange stored) const;

  [[nodiscard]] std::uint64_t size() const override { return units.back().stored.end(); }
  [[nodiscard]] Origin origin() const override { return Origin::cache; }
  void read(const Unwanted& unwanted, std::span<const RangeRead> reads, ThreadPool& blocking,
            ReadDone done) override;

 private:
  ChunkCache& cache_;
  std::string key_;
  Arena::Lease memory_;
};

/// Runs by chunk, within a fixed amount of memory. Safe from many threads.
///
/// A chunk is evicted only for one that was wanted on two earlier occasions since it was last used.
/// Epochs over more data than fits, in any order, therefore evict nothing and hit whatever came
/// first, where plain LRU would evict each chunk before its next use. Data that is no longer read
/// gives way during the third epoch without it.
class ChunkCache {
 public:
  ChunkCache(std::size_t capacity, std::function<Allocation(std::size_t)> allocate, Gauge& gauge);

  /// Notes that the chunk is wanted, and sets each null entry of `runs` whose unit is here.
  void find(const std::string& key, std::span<const Unit> units,
            std::span<std::shared_ptr<CachedRun>> runs);
  /// An empty run of `size` bytes to fill and insert, or null if nothing should be evicted for it.
  [[nodiscard]] std::shared_ptr<CachedRun> make_run(const std::string& key, std::size_t size);
  void insert(const std::shared_ptr<CachedRun>& run);

 private:
  struct Chunk {
    std::string key;
    std::uint64_t last_use;
    /// By each unit's stored offset.
    std::map<std::uint64_t, std::shared_ptr<CachedRun>> runs;
  };
  /// When a chunk was wanted, latest first. A chunk overwrites another that hashes to its slot.
  struct History {
    std::size_t hash = 0;
    std::array<std::uint64_t, 3> wanted{};
  };

  History& history_of(std::string_view key);

  Arena memory_;
  std::mutex mutex_;
  /// Counts the bytes that were wanted.
  std::uint64_t clock_ = 0;
  /// Most recently used first.
  std::list<Chunk> chunks_;
  std::unordered_map<std::string_view, std::list<Chunk>::iterator> index_;
  std::vector<History> histories_;
};

/// Null for a capacity of 0.
std::unique_ptr<ChunkCache> make_cache(std::size_t capacity,
                                       std::function<Allocation(std::size_t)> allocate,
                                       Gauge& gauge);

/// Consecutive units that are all in one cached run, or all in none.
struct Stretch {
  std::span<const Unit> units;
  std::shared_ptr<CachedRun> run;
  bool on_device;
  /// Set by `choose_routes`.
  Route route;
};

/// Looks for the units of a leaf in the caches that the attempt can use.
std::vector<Stretch> find_cached(const Attempt& attempt, const Leaf& leaf,
                                 std::span<const Unit> units);

/// The groups of a batch's items that could each become one run.
std::vector<std::span<const Batch::Item>> cacheable_runs(const Batch& batch);
/// Offers such a group to the host cache, if there is one. `input` is the batch's buffer.
void keep_on_host(const Batch& batch, std::span<const Batch::Item> items,
                  const std::uint8_t* input);

}  // namespace zj
