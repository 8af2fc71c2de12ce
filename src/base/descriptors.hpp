// The descriptors of open files, which all the contexts of a process draw from one limit.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

namespace zj {

/// The most descriptors that one user, such as a context's reads or the network, may take. Most are
/// left to the application.
std::size_t descriptor_share();

/// One user's part of what the process allows for a purpose. Alone it gets its whole share. Beside
/// others it holds at most four times what they all leave free, so busy users tend to equal parts,
/// and one that has stalled leaves room for the next. No user waits for another: one that holds
/// nothing may always go on. A forked child starts with nothing taken. Safe from many threads.
class DescriptorQuota {
 public:
  enum class Purpose : std::uint8_t {
    /// Files that are being read or written. The share is `descriptor_share()`.
    working,
    /// Files that stay open for later reads. The share is a quarter of that.
    kept,
  };

  /// Some descriptors, until it is destroyed. The quota must outlive it.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept : quota_(other.quota_), count_(std::exchange(other.count_, 0)) {}
    Lease& operator=(Lease other) noexcept {
      std::swap(quota_, other.quota_);
      std::swap(count_, other.count_);
      return *this;
    }
    ~Lease();

    [[nodiscard]] std::size_t count() const { return count_; }

   private:
    friend DescriptorQuota;
    Lease(DescriptorQuota& quota, std::size_t count);

    DescriptorQuota* quota_ = nullptr;
    std::size_t count_ = 0;
  };

  explicit DescriptorQuota(Purpose purpose = Purpose::working);

  [[nodiscard]] std::size_t share() const { return share_; }
  /// How many more it may take now.
  [[nodiscard]] std::size_t room() const;
  /// As many as there is room for, from `least` to `most`.
  [[nodiscard]] Lease take(std::size_t least, std::size_t most);
  /// Waits in turn until there is room for `count`, or until this quota holds nothing.
  [[nodiscard]] Lease wait_for(std::size_t count);

 private:
  std::size_t share_;
  /// What all the quotas of this purpose may hold, and what they do.
  std::int64_t capacity_;
  std::atomic<std::int64_t>& total_;
  std::atomic<std::int64_t> held_ = 0;

  std::mutex mutex_;
  std::condition_variable on_change_;
  std::uint64_t next_turn_ = 0;
  std::uint64_t turn_ = 0;
};

}  // namespace zj
