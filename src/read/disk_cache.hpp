// Keeps the bytes of slow stores on a local disk, for later reads by any process of this user's.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "read/disk_object.hpp"
#include "runtime/lru_cache.hpp"
#include "runtime/stats.hpp"
#include "store/cache/entry.hpp"
#include "view/array.hpp"

namespace zj {

/// Safe from many threads.
class DiskCache {
 public:
  /// What it holds for a key.
  struct Found {
    CacheDigest name{};
    /// For an immutable array, it stands for the version of the stored metadata. Otherwise 0.
    std::uint64_t promise = 0;
    /// Whether the entry was made or confirmed under that promise, so the store need not be asked.
    bool promised = false;
    /// Null if it has no entry, or if the key is `promised` to be absent.
    std::shared_ptr<DiskObject> object;
  };
  using FindDone = std::function<void(Found)>;

  DiskCache(const std::string& parent, std::uint64_t capacity, ThreadPool& blocking, Stats& stats);

  /// Whether the array's store is one that it serves.
  [[nodiscard]] static bool serves(const Array& array);
  /// The caller keeps `array` alive until `done`, which may run on any thread.
  /// `known_promise` starts as 0, and spares the array's later keys a lock. It must outlive `done`.
  void find(const Array& array, const std::string& key, const Unwanted& unwanted,
            std::atomic<std::uint64_t>& known_promise, FindDone done);
  /// Changes `ahead` so that the store gives a version, and whole blocks.
  static void prepare(InitialRead& ahead, const StoreCosts& costs);
  /// A callback for the store's `open`, which puts the cache before the object that `done` gets.
  [[nodiscard]] OpenDone filling(const Array& array, const std::string& key, const Found& found,
                                 const InitialRead* ahead, OpenDone done);

 private:
  void look_up(const Array& array, const std::string& key, std::uint64_t promise, FindDone done);

  CacheFolder folder_;
  ThreadPool& blocking_;
  Stats& stats_;
  /// The stored metadata of immutable arrays, by their serial numbers.
  LruCache<VersionProbe> documents_;
  /// Differs from that of any other context.
  std::uint64_t salt_;
};

}  // namespace zj
