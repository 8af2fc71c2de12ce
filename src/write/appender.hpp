#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "base/types.hpp"

namespace zj {

/// Hands consecutive bytes to `store` with their offset. Pieces of up to `least` bytes share a
/// call.
class Appender {
 public:
  using Store = std::function<void(std::uint64_t, ConstBytes)>;

  Appender(Store store, std::uint64_t least, std::uint64_t offset = 0)
      : store_(std::move(store)), least_(least), end_(offset) {}

  [[nodiscard]] std::uint64_t end() const { return end_; }

  void append(ConstBytes bytes) {
    if (pending_.size() + bytes.size() > least_) store_pending();
    if (bytes.size() > least_) {
      store_(end_, bytes);
    } else {
      pending_.insert(pending_.end(), bytes.begin(), bytes.end());
    }
    end_ += bytes.size();
  }

  /// Leaves a gap.
  void skip(std::uint64_t size) {
    store_pending();
    end_ += size;
  }

  /// Stores what it has held back, and frees that memory.
  void finish() {
    store_pending();
    pending_.shrink_to_fit();
  }

 private:
  void store_pending() {
    if (!pending_.empty()) store_(end_ - pending_.size(), pending_);
    pending_.clear();
  }

  Store store_;
  std::uint64_t least_;
  std::uint64_t end_;
  std::vector<std::uint8_t> pending_;
};

}  // namespace zj
