#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "write/gpu/device_pool.hpp"

namespace zj {

/// The bytes that one row shuffles or packs.
inline constexpr std::uint64_t kRowBytes = 32 * kKiB;

/// An array at one offset in both the pinned and the device's copy of a workspace's tables.
template <class T>
struct Table {
  std::uint64_t offset = 0;
  std::size_t count = 0;
};

/// A queue and the memory for one group of leaves. It is laid out first and then acquired in one
/// piece, so that no thread holds some while it waits for more.
///
/// The memory holds the tables, the front and the data. The front is the encoder's scratch. The
/// packed bytes are all that is kept while they are stored. They get memory of their own if there
/// is any, so that the next group finds this piece whole, and otherwise take the front.
class Workspace {
 public:
  explicit Workspace(DevicePool& pool) : pool_(pool) {}

  /// The offset of `size` more bytes of data.
  std::uint64_t take(std::uint64_t size);
  void widen_front(std::uint64_t size);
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
  /// All the tables from `first` on, as one.
  template <class T>
  [[nodiscard]] Table<std::uint8_t> since(Table<T> first) const {
    return {.offset = first.offset, .count = tables_.size() - first.offset};
  }

  /// Waits for the memory. The calls above come before this one, and those below after it.
  void acquire();

  [[nodiscard]] DeviceQueue& queue() const { return *queue_; }
  [[nodiscard]] std::uint8_t* front() const { return memory_.data() + tables_.size(); }
  [[nodiscard]] std::uint8_t* data() const { return front() + front_size_; }
  /// For rows, which pack into `packed` if they pack.
  [[nodiscard]] Bases bases(std::uint8_t* packed) const {
    return {.data = data(), .tables = memory_.data(), .packed = packed};
  }
  template <class T>
  [[nodiscard]] std::span<T> on_host(Table<T> table) const {
    return {reinterpret_cast<T*>(pinned_.data() + table.offset), table.count};
  }
  template <class T>
  [[nodiscard]] std::span<T> on_device(Table<T> table) const {
    return {reinterpret_cast<T*>(memory_.data() + table.offset), table.count};
  }

  // These put work on the queue.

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
    queue_->run(std::span<const Row>(on_device(rows)), bases(nullptr));
  }

  /// Waits for the queue.
  void finish() const;
  /// Sends and runs `rows`, which pack `size` bytes, and returns where those are. It then gives
  /// back the queue and all other memory.
  [[nodiscard]] const std::uint8_t* pack(Table<Packing> rows, std::uint64_t size);

 private:
  template <class T>
  void copy(std::span<T> to, std::span<T> from) const {
    queue_->copy(reinterpret_cast<std::uint8_t*>(to.data()),
                 reinterpret_cast<const std::uint8_t*>(from.data()),
                 round_up<std::size_t>(to.size_bytes(), 16));
  }

  DevicePool& pool_;
  std::uint64_t front_size_ = 0;
  std::uint64_t data_size_ = 0;
  std::vector<std::uint8_t> tables_;
  Arena::Lease memory_;
  Arena::Lease pinned_;
  std::optional<Arena::Lease> own_packed_;
  DevicePool::BorrowedQueue queue_;
};

}  // namespace zj
