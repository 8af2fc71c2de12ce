#include "base/descriptors.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "base/per_process.hpp"

namespace zj {
namespace {

/// A quota may hold this many times what is free.
constexpr std::int64_t kHeldPerFree = 4;
constexpr std::size_t kLargestShare = 1024;

/// By purpose. The threads that would give back what a parent holds do not exist in its child.
using DescriptorTotals = std::array<std::atomic<std::int64_t>, 2>;

std::size_t quarter_of_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 4, 4, INT32_MAX);
}

std::size_t part_for(DescriptorQuota::Purpose purpose, std::size_t count) {
  return purpose == DescriptorQuota::Purpose::kept ? count / 4 : count;
}

}  // namespace

std::size_t descriptor_share() { return std::min(quarter_of_limit(), kLargestShare); }

DescriptorQuota::DescriptorQuota(Purpose purpose)
    : share_(part_for(purpose, descriptor_share())),
      capacity_(static_cast<std::int64_t>(part_for(purpose, quarter_of_limit()))),
      total_(per_process<DescriptorTotals>().at(static_cast<std::size_t>(purpose))) {
  capacity_ += (capacity_ + kHeldPerFree - 1) / kHeldPerFree;
}

std::size_t DescriptorQuota::room() const {
  const std::int64_t held = held_;
  // What it takes is no longer free.
  const std::int64_t fair = ((kHeldPerFree * (capacity_ - total_)) - held) / (kHeldPerFree + 1);
  return std::max<std::int64_t>(0, std::min(fair, static_cast<std::int64_t>(share_) - held));
}

DescriptorQuota::Lease DescriptorQuota::take(std::size_t least, std::size_t most) {
  return {*this, std::clamp(room(), least, most)};
}

DescriptorQuota::Lease DescriptorQuota::wait_for(std::size_t count) {
  std::unique_lock lock(mutex_);
  const std::uint64_t mine = next_turn_++;
  on_change_.wait(lock, [&] { return turn_ == mine && (held_ == 0 || room() >= count); });
  ++turn_;
  on_change_.notify_all();
  return {*this, count};
}

DescriptorQuota::Lease::Lease(DescriptorQuota& quota, std::size_t count)
    : quota_(&quota), count_(count) {
  quota.held_ += static_cast<std::int64_t>(count);
  quota.total_ += static_cast<std::int64_t>(count);
}

DescriptorQuota::Lease::~Lease() {
  if (count_ == 0) return;
  const std::scoped_lock lock(quota_->mutex_);
  quota_->held_ -= static_cast<std::int64_t>(count_);
  quota_->total_ -= static_cast<std::int64_t>(count_);
  quota_->on_change_.notify_all();
}

}  // namespace zj
