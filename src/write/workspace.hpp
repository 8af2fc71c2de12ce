#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/stats.hpp"
#include "wave/device.hpp"

namespace zj {

/// What the writes of a context share on its device. Safe from many threads.
class DevicePool {
 public:
  DevicePool(Device& device, std::size_t device_memory, std::size_t pinned_memory, Stats& stats);

  [[nodiscard]] Device& device() const { return device_; }

 private:
  friend class Workspace;

  Device& device_;
  Stats& stats_;
  Arena memory_;
  Arena pinned_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
};

/// An array at one offset in both the pinned and the device's copy of a workspace's tables.
template <class T>
struct Table {
  std::uint64_t offset = 0;
  std::size_t count = 0;
};

/// A lane and the memory for one group of leaves. It is laid out first and then acquired in one
/// piece, so that no thread holds some while it waits for more.
class Workspace {
 public:
  explicit Workspace(DevicePool& pool) : pool_(pool) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  /// Waits for the lane.
  ~Workspace();

  /// The offset of `size` more bytes of data.
  std::uint64_t take(std::uint64_t size);
  /// A table of zeros.
  template <class T>
  Table<T> reserve(std::size_t count) {
    const Table<T> table{.offset = tables_.size(), .count = count};
    tables_.resize(tables_.size() + round_up<std::size_t>(count * sizeof(T), 16));
    return table;
  }
  template <class T>
  Table<T> add(const std::vector<T>& rows) {
    const auto table = reserve<T>(rows.size());
    std::ranges::copy(rows, reinterpret_cast<T*>(tables_.data() + table.offset));
    return table;
  }

  /// Waits for the memory. The calls above come before this one, and those below after it.
  void acquire();

  [[nodiscard]] Lane& lane() const { return *lane_; }
  [[nodiscard]] std::uint8_t* data() const { return memory_.data(); }
  template <class T>
  [[nodiscard]] std::span<T> on_host(Table<T> table) const {
    return {reinterpret_cast<T*>(pinned_.data() + table.offset), table.count};
  }
  template <class T>
  [[nodiscard]] std::span<T> on_device(Table<T> table) const {
    return {reinterpret_cast<T*>(data() + data_size_ + table.offset), table.count};
  }

  // These queue work on the lane.

  void send_tables() const { send(Table<std::uint8_t>{.count = tables_.size()}); }
  template <class T>
  void send(Table<T> table) const {
    copy(on_device(table), on_host(table));
  }
  template <class T>
  void receive(Table<T> table) const {
    copy(on_host(table), on_device(table));
  }
  template <class Row>
  void run(Table<Row> rows) const {
    lane_->run(std::span<const Row>(on_device(rows)),
               {.data = data(), .tables = data() + data_size_});
  }

  /// Waits for the lane, and starts to bring a range of the data to the host.
  void start_download(ByteRange range);
  /// The range's next bytes, at least 1 and at most `most`. They last until the next call.
  [[nodiscard]] Bytes downloaded(std::uint64_t most);

 private:
  template <class T>
  void copy(std::span<T> to, std::span<T> from) const {
    lane_->copy(reinterpret_cast<std::uint8_t*>(to.data()),
                reinterpret_cast<const std::uint8_t*>(from.data()),
                round_up<std::size_t>(to.size_bytes(), 16));
  }
  void fetch_window();

  DevicePool& pool_;
  std::uint64_t data_size_ = 0;
  std::vector<std::uint8_t> tables_;
  Arena::Lease memory_;
  Arena::Lease pinned_;
  std::unique_ptr<Lane> lane_;

  // Two pinned windows take turns: one is on its way while the other is used.
  std::uint64_t window_size_ = 0;
  std::size_t windows_ = 0;
  ByteRange unfetched_;
  Bytes coming_;
  std::shared_ptr<Fence> arrival_;
  Bytes here_;
};

}  // namespace zj
