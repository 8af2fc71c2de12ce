#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "read/backend.hpp"
#include "read/gpu/wave_runner.hpp"

namespace zj {

/// Moves batches from a ring of pinned buffers to upload buffers on the device, and on to the
/// waves. A worker refills a buffer that it filled itself, since taking one from another core's
/// cache is slower than waiting for a copy.
class Uploader : Immovable {
 public:
  Uploader(Device& device, WorkQueue& work_queue, Stats& stats, const WaveOptions& options);
  ~Uploader() { waves_.stop(); }

  /// Returns nothing if there is no room until the next `WorkQueue::memory_freed`. It may wait for
  /// a copy that is already on the bus.
  [[nodiscard]] std::optional<Arena::Lease> stage(std::size_t size);
  /// The same from another ring, which must outlive the uploader.
  [[nodiscard]] std::optional<Arena::Lease> stage(std::size_t size, Arena& ring);
  /// As `stage`, for bytes that are in pinned memory already.
  [[nodiscard]] bool has_room();
  /// Uploads now, after the uploads that another thread is making, or once an upload buffer is
  /// free.
  void send(std::shared_ptr<ProducerGuard> producer, DeviceBatch batch, Arena::Lease staged);
  void seal(const Attempt& attempt) noexcept {
    waves_.seal(attempt, work_queue_.is_running_inline());
  }

  /// Whether `size` more bytes would leave less than a quarter of the ring.
  [[nodiscard]] bool is_crowded(std::size_t size) {
    return pinned_.leased() + size > pinned_.budget() / 4 * 3;
  }
  [[nodiscard]] std::size_t largest_upload() const;

 private:
  struct Outgoing {
    std::shared_ptr<ProducerGuard> producer;  // first, so that it is released last
    DeviceBatch batch;
    Arena::Lease staged;
    std::thread::id filler = std::this_thread::get_id();
  };
  struct Copy {
    std::shared_ptr<Fence> done;
    Arena::Lease staged;
    std::thread::id filler;
  };

  std::optional<Arena::Lease> acquire(std::size_t size, Arena& ring);
  bool retire_copy(std::size_t keep);
  void retire_own_copy();
  void upload_waiting() noexcept;
  void upload(Outgoing outgoing) noexcept;

  Device& device_;
  WorkQueue& work_queue_;
  Stats& stats_;
  std::size_t most_copies_;
  Arena pinned_;
  Arena upload_buffers_;

  std::mutex copies_mutex_;
  std::deque<Copy> copies_;
  /// Copies since the last from staging memory.
  std::size_t since_relay_ = 4 * most_copies_;
  std::mutex waiting_mutex_;
  std::deque<Outgoing> waiting_;
  /// Whether a thread is working through `waiting_`.
  bool uploading_ = false;
  std::atomic<bool> backed_up_ = false;
  WaveRunner waves_;
};

}  // namespace zj
