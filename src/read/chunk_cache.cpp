#include "read/chunk_cache.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "read/backend.hpp"

namespace zj {
namespace {

/// Tiny runs are charged this much, which bounds the host memory that their bookkeeping takes.
constexpr std::size_t kLeastRun = 1 * kKiB;
constexpr std::size_t kBytesPerHistory = 4 * kKiB;

}  // namespace

const CachedUnit& CachedRun::unit_at(ByteRange stored) const {
  return *std::ranges::lower_bound(units, stored.offset, {},
                                   [](const CachedUnit& unit) { return unit.stored.offset; });
}

Bytes CachedRun::bytes(ByteRange stored) const {
  return {data() + (stored.offset - units.front().stored.offset), stored.size};
}

void CachedRun::read(const Unwanted& /*unwanted*/, std::span<const RangeRead> reads,
                     ThreadPool& /*blocking*/, ReadDone done) {
  for (const auto& [range, into] : reads) std::memcpy(into, bytes(range).data(), range.size);
  done(std::nullopt);
}

ChunkCache::ChunkCache(std::size_t capacity, std::function<Allocation(std::size_t)> allocate,
                       Gauge& gauge)
    : memory_(capacity, {.allocate = std::move(allocate)}, gauge),
      histories_(std::clamp<std::size_t>(capacity / kBytesPerHistory, 64 * kKiB, kMiB)) {}

ChunkCache::History& ChunkCache::history_of(std::string_view key) {
  const std::size_t hash = std::hash<std::string_view>()(key);
  History& history = histories_[hash % histories_.size()];
  if (history.hash != hash) history = {.hash = hash};
  return history;
}

void ChunkCache::find(const std::string& key, std::span<const Unit> units,
                      std::span<std::shared_ptr<CachedRun>> runs) {
  const std::scoped_lock lock(mutex_);
  auto& wanted = history_of(key).wanted;
  for (const Unit& unit : units) clock_ += unit.stored.size;
  // Reads close together, as of the tiles of one chunk, are no sign that it will be wanted later.
  if (wanted[0] == 0 || clock_ - wanted[0] >= memory_.budget() / 2)
    wanted = {clock_, wanted[0], wanted[1]};
  const auto found = index_.find(key);
  if (found == index_.end()) return;
  chunks_.splice(chunks_.begin(), chunks_, found->second);
  Chunk& chunk = chunks_.front();
  chunk.last_use = clock_;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto run = chunk.runs.find(units[i].stored.offset);
    if (!runs[i] && run != chunk.runs.end()) runs[i] = run->second;
  }
}

std::shared_ptr<CachedRun> ChunkCache::make_run(const std::string& key, std::size_t size) {
  size = std::max(size, kLeastRun);
  if (size > memory_.budget()) return nullptr;
  while (true) {
    try {
      if (auto memory = memory_.try_acquire(size)) {
        return std::make_shared<CachedRun>(*this, key, std::move(*memory));
      }
    } catch (const Error& error) {
      // A read does not need its cache.
      if (error.code() == ErrorCode::out_of_memory) return nullptr;
      throw;
    }
    const std::scoped_lock lock(mutex_);
    if (chunks_.empty() || chunks_.back().last_use >= history_of(key).wanted[2]) return nullptr;
    index_.erase(chunks_.back().key);
    chunks_.pop_back();
  }
}

void ChunkCache::insert(const std::shared_ptr<CachedRun>& run) {
  const std::scoped_lock lock(mutex_);
  auto found = index_.find(run->key());
  if (found == index_.end()) {
    chunks_.push_front({.key = run->key(), .last_use = clock_});
    found = index_.emplace(chunks_.front().key, chunks_.begin()).first;
  }
  for (const CachedUnit& unit : run->units)
    found->second->runs.try_emplace(unit.stored.offset, run);
}

std::unique_ptr<ChunkCache> make_cache(std::size_t capacity,
                                       std::function<Allocation(std::size_t)> allocate,
                                       Gauge& gauge) {
  return capacity == 0 ? nullptr
                       : std::make_unique<ChunkCache>(capacity, std::move(allocate), gauge);
}

std::vector<Stretch> find_cached(const Attempt& attempt, const Leaf& leaf,
                                 std::span<const Unit> units) {
  if (leaf.cache_key.empty() || attempt.host_only) return {{.units = units}};
  std::vector<std::shared_ptr<CachedRun>> runs(units.size());
  if (ChunkCache* device = attempt.backend->cache()) device->find(leaf.cache_key, units, runs);
  std::vector<bool> on_device(units.size());
  for (std::size_t i = 0; i < units.size(); ++i) on_device[i] = runs[i] != nullptr;
  if (attempt.host_cache != nullptr && std::ranges::count(on_device, false) > 0) {
    attempt.host_cache->find(leaf.cache_key, units, runs);
  }
  std::vector<Stretch> stretches;
  for (std::size_t first = 0, last = 0; first < units.size(); first = last) {
    while (last < units.size() && runs[last] == runs[first]) ++last;
    stretches.push_back({.units = units.subspan(first, last - first),
                         .run = runs[first],
                         .on_device = on_device[first]});
  }
  return stretches;
}

std::vector<std::span<const Batch::Item>> cacheable_runs(const Batch& batch) {
  std::vector<std::span<const Batch::Item>> runs;
  const auto& items = batch.items;
  for (std::size_t first = 0, last = 0; first < items.size(); first = last) {
    const Batch::Item& start = items[first];
    const auto adjoins = [&](const Batch::Item& item) {
      return item.leaf == start.leaf && item.fetch == start.fetch &&
             item.input - start.input == item.unit.stored.offset - start.unit.stored.offset;
    };
    while (last < items.size() && adjoins(items[last])) ++last;
    if (!start.leaf->cache_key.empty() && batch.origin(start) != Origin::memory) {
      runs.push_back(std::span(items).subspan(first, last - first));
    }
  }
  return runs;
}

void keep_on_host(const Batch& batch, std::span<const Batch::Item> items,
                  const std::uint8_t* input) {
  ChunkCache* const cache = batch.attempt().host_cache;
  const Batch::Item& first = items.front();
  const Origin origin = batch.origin(first);
  if (cache == nullptr || origin == Origin::cache || origin == Origin::memory) return;
  const std::uint64_t size = items.back().unit.stored.end() - first.unit.stored.offset;
  const auto run = cache->make_run(first.leaf->cache_key, size);
  if (!run) return;
  std::memcpy(run->data(), input + first.input, size);
  for (const auto& item : items) {
    run->units.push_back(
        {.stored = item.unit.stored,
         .held = {.offset = item.input - first.input, .size = item.unit.stored.size}});
  }
  cache->insert(run);
}

}  // namespace zj
