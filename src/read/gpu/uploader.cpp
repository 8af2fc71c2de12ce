#include "read/gpu/uploader.hpp"

#include <algorithm>
#include <utility>

#include "base/trace.hpp"
#include "runtime/tuning.hpp"

namespace zj {
namespace {

/// Bounds the buffers of threads that stop filling, or that fill several at once.
std::size_t most_copies(std::size_t threads) { return 2 * std::clamp<std::size_t>(threads, 4, 16); }

}  // namespace

Uploader::Uploader(Device& device, WorkQueue& work_queue, Stats& stats, const WaveOptions& options)
    : device_(device),
      work_queue_(work_queue),
      stats_(stats),
      most_copies_(most_copies(options.threads)),
      pinned_(
          options.budget.pinned_ring, pinned_memory(&device), stats.host_memory,
          [&work_queue] { work_queue.memory_freed(); }, lease_alignment(options.io)),
      upload_buffers_(options.budget.uploads, device_memory(&device), stats.gpu_memory),
      waves_(device, stats, options, [this] { upload_waiting(); }) {}

std::size_t Uploader::largest_upload() const {
  return std::min(pinned_.budget(), upload_buffers_.budget()) - kReadSlack;
}

/// Frees the oldest copy's buffer, unless at most `keep` copies are left.
bool Uploader::retire_copy(std::size_t keep) {
  std::unique_lock lock(copies_mutex_);
  if (copies_.size() <= keep) return false;
  const Copy oldest = std::move(copies_.front());
  copies_.pop_front();
  lock.unlock();
  oldest.done->wait();
  return true;
}

/// Frees the oldest buffer that this thread filled, if any. Its next lease is likely to be that
/// one. Waiting for its later ones too measures slower.
void Uploader::retire_own_copy() {
  std::unique_lock lock(copies_mutex_);
  const auto self = std::this_thread::get_id();
  // Behind the long copies that fill staging memory, it is sooner to fill a second buffer.
  if (since_relay_ < 4 * most_copies_ && std::ranges::count(copies_, self, &Copy::filler) < 2)
    return;
  const auto found = std::ranges::find(copies_, self, &Copy::filler);
  if (found == copies_.end()) return;
  const Copy own = std::move(*found);
  copies_.erase(found);
  lock.unlock();
  own.done->wait();
}

bool Uploader::has_room() {
  if (backed_up_) return false;
  retire_own_copy();
  retire_copy(most_copies_);
  return true;
}

std::optional<Arena::Lease> Uploader::stage(std::size_t size) {
  // Leases of one size reuse the same addresses, and so stay in the same caches.
  const bool widens = size > Tuning::kBatchInput / 2 && Tuning::kBatchInput <= pinned_.budget();
  if (widens) size = std::max(size, Tuning::kBatchInput);
  if (!has_room()) return std::nullopt;
  // Pinning more memory holds up all the driver's calls for far longer than a batch's copy takes.
  while (size <= 2 * Tuning::kBatchInput) {
    if (auto lease = pinned_.try_reuse(size)) return lease;
    if (retire_copy(0)) continue;
    const std::scoped_lock lock(waiting_mutex_);
    if (uploading_) return std::nullopt;
    break;
  }
  return acquire(size, pinned_);
}

std::optional<Arena::Lease> Uploader::stage(std::size_t size, Arena& ring) {
  return has_room() ? acquire(size, ring) : std::nullopt;
}

std::optional<Arena::Lease> Uploader::acquire(std::size_t size, Arena& ring) {
  while (true) {
    auto lease = ring.try_acquire(size);
    if (lease || !retire_copy(0)) return lease;
  }
}

void Uploader::send(std::shared_ptr<ProducerGuard> producer, DeviceBatch batch,
                    Arena::Lease staged) {
  if (batch.upload_size == 0) {
    waves_.add(producer->attempt(), std::move(batch), work_queue_.has_waiter());
    return;
  }
  {
    const std::scoped_lock lock(waiting_mutex_);
    waiting_.push_back(
        {.producer = std::move(producer), .batch = std::move(batch), .staged = std::move(staged)});
  }
  upload_waiting();
}

void Uploader::upload_waiting() noexcept {
  std::unique_lock lock(waiting_mutex_);
  // One thread uploads for all. Several would sleep on each other's locks, when they could read.
  if (std::exchange(uploading_, true)) return;
  while (!waiting_.empty()) {
    Outgoing& next = waiting_.front();
    try {
      if (!next.producer->attempt()->stopped()) {
        auto upload_buffer = upload_buffers_.try_acquire(next.batch.upload_size + kReadSlack);
        if (!upload_buffer) break;
        next.batch.upload_buffer = std::move(*upload_buffer);
      }
    } catch (...) {
      next.producer->attempt()->request->fail(current_error());
    }
    Outgoing outgoing = std::move(next);
    waiting_.pop_front();
    lock.unlock();
    upload(std::move(outgoing));
    lock.lock();
  }
  uploading_ = false;
  const bool backed_up = !waiting_.empty();
  if (backed_up_.exchange(backed_up) != backed_up) waves_.set_pressure(backed_up);
  lock.unlock();
  // Even a buffer that is still being copied is one that `stage` can now wait for.
  if (!backed_up) work_queue_.memory_freed();
}

void Uploader::upload(Outgoing outgoing) noexcept {
  const TraceRange trace("upload");
  const std::shared_ptr<Attempt>& attempt = outgoing.producer->attempt();
  DeviceBatch& batch = outgoing.batch;
  attempt->request->guard([&] {
    if (attempt->stopped()) return;
    const auto copy = batch.staged_on_device ? &Device::relay : &Device::upload;
    batch.uploaded =
        (device_.*copy)(batch.upload_buffer.data(), outgoing.staged.data(), batch.upload_size);
    if (!batch.staged_on_device) stats_.bytes_to_gpu += batch.upload_size;
    {
      const std::scoped_lock lock(copies_mutex_);
      since_relay_ = batch.staged_on_device ? 0 : since_relay_ + 1;
      copies_.push_back({.done = batch.uploaded,
                         .staged = std::move(outgoing.staged),
                         .filler = outgoing.filler});
    }
    waves_.add(attempt, std::move(batch), work_queue_.has_waiter());
  });
}

}  // namespace zj
