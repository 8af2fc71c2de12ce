#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace zj {

/// Keeps the most recently used values whose costs add up to at most `capacity`. Thread-safe.
template <class Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] std::shared_ptr<Value> find(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  void insert(std::string key, std::shared_ptr<Value> value, std::size_t cost) {
    const std::scoped_lock lock(mutex_);
    if (cost > capacity_ || index_.contains(key)) return;
    entries_.push_front({.key = std::move(key), .value = std::move(value), .cost = cost});
    index_.emplace(entries_.front().key, entries_.begin());
    cost_ += cost;
    while (cost_ > capacity_) pop_oldest();
  }

  void erase(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return;
    entries_.splice(entries_.end(), entries_, found->second);
    pop_oldest();
  }

  void evict_one() {
    const std::scoped_lock lock(mutex_);
    if (!entries_.empty()) pop_oldest();
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Value> value;
    std::size_t cost;
  };

  void pop_oldest() {
    cost_ -= entries_.back().cost;
    index_.erase(entries_.back().key);
    entries_.pop_back();
  }

  std::size_t capacity_;
  std::mutex mutex_;
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
  std::size_t cost_ = 0;
};

}  // namespace zj
