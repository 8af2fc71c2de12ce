#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "base/types.hpp"

namespace zj {

/// Memory from the system or a driver, with the means to give it back.
using Allocation = std::unique_ptr<std::uint8_t, std::function<void(std::uint8_t*)>>;

/// Page-aligned host memory, in huge pages where the kernel grants them.
Allocation allocate_pages(std::size_t size);

/// Where an arena's memory comes from.
struct MemorySource {
  static constexpr std::size_t kLargestStep = 2 * kGiB;

  /// Throws `out_of_memory` on failure.
  std::function<Allocation(std::size_t)> allocate;
  /// The most that an arena grows by for a small request.
  std::size_t largest_step = kLargestStep;
};

inline MemorySource pageable_memory() { return {.allocate = allocate_pages}; }

/// How much memory some arenas hold between them, and the most that they ever held.
class Gauge {
 public:
  void add(std::uint64_t size);
  void subtract(std::uint64_t size) { held_ -= size; }
  [[nodiscard]] std::uint64_t peak() const { return peak_; }

 private:
  std::atomic<std::uint64_t> held_ = 0;
  std::atomic<std::uint64_t> peak_ = 0;
};

/// Working memory under a budget. It grows in segments and keeps them, so a steady state allocates
/// nothing. A single request beyond the budget is granted only alone, and its memory is not kept.
/// Safe from many threads.
class Arena {
 public:
  static constexpr std::size_t kAlignment = 256;

  /// Must not outlive its arena.
  class Lease {
   public:
    Lease() = default;
    /// Memory that is no arena's, kept alive by `owner`.
    template <class Owner>
    Lease(Bytes bytes, std::shared_ptr<Owner> owner)
        : bytes_(bytes), owner_(std::move(owner), bytes.data()) {}
    Lease(Lease&& other) noexcept { swap(other); }
    Lease& operator=(Lease other) noexcept {
      swap(other);
      return *this;
    }
    ~Lease() {
      if (arena_ != nullptr) arena_->release(bytes_, true);
    }
    /// Ends a lease that was never used, without calling `released`.
    void undo() { std::exchange(arena_, nullptr)->release(bytes_, false); }
    /// Gives back all but the first `size` bytes.
    void shrink(std::size_t size);
    [[nodiscard]] std::uint8_t* data() const { return bytes_.data(); }

   private:
    friend class Arena;
    Lease(Arena* arena, Bytes bytes) : arena_(arena), bytes_(bytes) {}
    void swap(Lease& other) noexcept {
      std::swap(arena_, other.arena_);
      std::swap(bytes_, other.bytes_);
      std::swap(owner_, other.owner_);
    }

    Arena* arena_ = nullptr;
    Bytes bytes_;
    std::shared_ptr<std::uint8_t> owner_;
  };

  /// `released` runs after each lease ends. Leases start at multiples of `alignment` in what the
  /// source allocates.
  Arena(std::size_t budget, MemorySource source, Gauge& gauge, std::function<void()> released = {},
        std::size_t alignment = kAlignment);

  /// Returns nothing if the request must wait for another lease to end.
  [[nodiscard]] std::optional<Lease> try_acquire(std::size_t size);
  /// The same, from the memory that it holds already.
  [[nodiscard]] std::optional<Lease> try_reuse(std::size_t size);
  [[nodiscard]] Lease acquire(std::size_t size);
  [[nodiscard]] std::size_t budget() const { return budget_; }
  [[nodiscard]] std::size_t leased() {
    const std::scoped_lock lock(mutex_);
    return leased_;
  }

 private:
  struct Segment {
    Allocation memory;
    std::size_t size;
    /// Offset to size.
    std::map<std::size_t, std::size_t> free;
  };

  std::optional<Bytes> find(std::size_t exact_size, bool may_grow = true);
  bool grow(std::size_t size);
  void drop_segments();
  void release(Bytes bytes, bool announce) noexcept;

  std::size_t alignment_;
  std::size_t budget_;
  MemorySource source_;
  Gauge& gauge_;
  std::function<void()> released_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::list<Segment> segments_;
  std::size_t held_ = 0;
  std::size_t leased_ = 0;
};

}  // namespace zj
