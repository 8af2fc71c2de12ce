#include "write/workspace.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace zj {
namespace {

/// Large enough to make the driver's cost per copy small, and still the size of a core's cache.
constexpr std::uint64_t kWindowSize = 2 * kMiB;

}  // namespace

DevicePool::DevicePool(Device& device, std::size_t device_memory, std::size_t pinned_memory,
                       Stats& stats)
    : device_(device),
      stats_(stats),
      memory_(
          device_memory, [&device](std::size_t n) { return device.allocate(n); }, stats.gpu_memory),
      pinned_(
          pinned_memory, [&device](std::size_t n) { return device.allocate_pinned(n); },
          stats.host_memory) {}

Workspace::~Workspace() {
  if (!lane_) return;
  try {
    if (!lane_->poll()) lane_->wait();
    const std::scoped_lock lock(pool_.mutex_);
    pool_.idle_lanes_.push_back(std::move(lane_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed lane is not reused
  }
}

std::uint64_t Workspace::take(std::uint64_t size) {
  return std::exchange(data_size_, data_size_ + round_up<std::uint64_t>(size, Arena::kAlignment));
}

void Workspace::acquire() {
  window_size_ = std::min(kWindowSize, data_size_);
  memory_ = pool_.memory_.acquire(data_size_ + tables_.size() + kReadSlack);
  pinned_ = pool_.pinned_.acquire(tables_.size() + (2 * window_size_));
  std::ranges::copy(tables_, pinned_.data());
  {
    const std::scoped_lock lock(pool_.mutex_);
    if (!pool_.idle_lanes_.empty()) {
      lane_ = std::move(pool_.idle_lanes_.back());
      pool_.idle_lanes_.pop_back();
    }
  }
  if (!lane_) lane_ = pool_.device_.make_lane();
}

void Workspace::start_download(ByteRange range) {
  if (!lane_->poll()) lane_->wait();  // so that waiting for a window never spins for long
  unfetched_ = range;
  fetch_window();
}

void Workspace::fetch_window() {
  coming_ = {pinned_.data() + tables_.size() + (windows_++ % 2 * window_size_),
             std::min(window_size_, unfetched_.size)};
  if (coming_.empty()) return;
  arrival_ = lane_->download(coming_.data(), data() + unfetched_.offset, coming_.size());
  pool_.stats_.bytes_from_gpu += coming_.size();
  unfetched_ = {.offset = unfetched_.offset + coming_.size(),
                .size = unfetched_.size - coming_.size()};
}

Bytes Workspace::downloaded(std::uint64_t most) {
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
