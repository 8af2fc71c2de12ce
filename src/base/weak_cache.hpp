#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/process_mutex.hpp"

namespace zj {

/// Lets a process's users of equal values share one, for as long as any of them holds it. There is
/// one cache for each type. Safe from many threads, and across a fork.
template <class Value>
class WeakCache {
 public:
  /// Null if nobody holds one.
  static std::shared_ptr<Value> find(const std::string& key) {
    const std::scoped_lock lock(process_mutex());
    const auto found = instance().values_.find(key);
    return found != instance().values_.end() ? found->second.lock() : nullptr;
  }

  /// Returns the value that is already there, or else `value`.
  static std::shared_ptr<Value> insert(const std::string& key,
                                       const std::shared_ptr<Value>& value) {
    const std::scoped_lock lock(process_mutex());
    WeakCache& cache = instance();
    if (cache.values_.size() >= cache.next_sweep_) {
      std::erase_if(cache.values_, [](const auto& entry) { return entry.second.expired(); });
      cache.next_sweep_ = 2 * (cache.values_.size() + 1);
    }
    if (auto held = cache.values_[key].lock()) return held;
    cache.values_[key] = value;
    return value;
  }

 private:
  /// Needs the lock, and is never destroyed.
  static WeakCache& instance() {
    static constinit WeakCache* cache = nullptr;
    if (cache == nullptr) cache = new WeakCache;
    return *cache;
  }

  std::unordered_map<std::string, std::weak_ptr<Value>> values_;
  std::size_t next_sweep_ = 0;
};

}  // namespace zj
