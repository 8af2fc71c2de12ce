#include "write/gpu/device_pool.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "runtime/tuning.hpp"

namespace zj {

DevicePool::DevicePool(Device& on, const Budget& budget, Io io, Stats& counters)
    : device(on),
      stats(counters),
      memory(budget.write_device, device_memory(&on), stats.gpu_memory),
      tables(budget.write_tables, pinned_memory(&on), stats.host_memory),
      windows(budget.write_windows, pinned_memory(&on, Tuning::kWindowMemoryStep),
              stats.host_memory),
      cufile(make_cufile_path(on, io, budget.staging, stats)),
      turns_(Tuning::kCompressingGroups) {}

DevicePool::BorrowedQueue DevicePool::borrow_queue() {
  const auto give_back = [this](DeviceQueue* borrowed) {
    std::unique_ptr<DeviceQueue> queue(borrowed);
    try {
      if (!queue->poll()) queue->wait();
      const std::scoped_lock lock(mutex_);
      idle_queues_.push_back(std::move(queue));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed queue is not reused
    }
  };
  const std::scoped_lock lock(mutex_);
  if (idle_queues_.empty()) return {device.make_queue().release(), give_back};
  BorrowedQueue queue(idle_queues_.back().release(), give_back);
  idle_queues_.pop_back();
  return queue;
}

DevicePool::Turn DevicePool::take_turn() {
  turns_.acquire();
  return Turn(&turns_);
}

Download::Download(DevicePool& pool, ConstBytes range)
    : unfetched_(range),
      window_size_(std::min({Tuning::kDownloadWindow, range.size(), pool.windows.budget() / 2})),
      windows_(pool.windows.acquire(2 * window_size_)),
      queue_(pool.borrow_queue()) {
  pool.stats.bytes_from_gpu += range.size();
  fetch_window();
}

void Download::fetch_window() {
  coming_ = {windows_.data() + (fetched_++ % 2 * window_size_),
             std::min(window_size_, unfetched_.size())};
  if (coming_.empty()) return;
  arrival_ = queue_->download(coming_.data(), unfetched_.data(), coming_.size());
  unfetched_ = unfetched_.subspan(coming_.size());
}

Bytes Download::next(std::uint64_t most) {
  if (here_.empty()) {
    if (coming_.empty()) fail(ErrorCode::internal, "a download has no more bytes");
    arrival_->wait();
    here_ = coming_;
    fetch_window();
  }
  const Bytes bytes = here_.first(std::min<std::uint64_t>(most, here_.size()));
  here_ = here_.subspan(bytes.size());
  return bytes;
}

}  // namespace zj
