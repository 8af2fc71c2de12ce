#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <semaphore>
#include <vector>

#include "gpu/cufile_path.hpp"
#include "runtime/budget.hpp"
#include "runtime/stats.hpp"

namespace zj {

/// What the writes of a context share on its device. Safe from many threads.
///
/// A thread takes from `memory`, `tables`, cuFile's staging and `windows` in this order, and holds
/// one lease of each at most.
class DevicePool {
 public:
  /// Its destructor waits for the queued work, so destroy it before the memory which that work
  /// uses.
  using BorrowedQueue = std::unique_ptr<DeviceQueue, std::function<void(DeviceQueue*)>>;

  struct EndTurn {
    void operator()(std::counting_semaphore<>* turns) const { turns->release(); }
  };
  /// The right to compress a group.
  using Turn = std::unique_ptr<std::counting_semaphore<>, EndTurn>;

  DevicePool(Device& on, const Budget& budget, Io io, Stats& counters);

  [[nodiscard]] BorrowedQueue borrow_queue();
  /// Waits for a turn to compress, which lasts as long as the result. A few groups fill the device.
  /// More would all end together, and leave it idle while they are stored.
  [[nodiscard]] Turn take_turn();

  Device& device;
  Stats& stats;
  Arena memory;
  /// These two are pinned.
  Arena tables;
  Arena windows;
  /// Null unless writes may use cuFile.
  std::unique_ptr<CufilePath> cufile;

 private:
  std::counting_semaphore<> turns_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<DeviceQueue>> idle_queues_;
};

/// Brings a range of device memory to the host through two pinned windows, of which one is on its
/// way while the other is used. The work that writes the range must have finished.
class Download {
 public:
  Download(DevicePool& pool, ConstBytes range);

  /// The next bytes, at least 1 and at most `most`. They last until the next call.
  [[nodiscard]] Bytes next(std::uint64_t most);

 private:
  void fetch_window();

  ConstBytes unfetched_;
  std::uint64_t window_size_;
  Arena::Lease windows_;
  DevicePool::BorrowedQueue queue_;
  std::size_t fetched_ = 0;
  Bytes coming_;
  std::shared_ptr<Fence> arrival_;
  Bytes here_;
};

}  // namespace zj
