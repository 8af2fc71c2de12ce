#include "store/http/held_locks.hpp"

#include "base/per_process.hpp"

namespace zj {

HeldLocks& HeldLocks::instance() { return per_process<HeldLocks>(); }

std::shared_ptr<HeldLocks::Held> HeldLocks::add(const std::string& folder,
                                                Clock::time_point until) {
  auto held = std::make_shared<Held>(folder, until);
  const std::scoped_lock lock(mutex_);
  std::erase_if(all_, [](const auto& other) { return other.expired(); });
  all_.push_back(held);
  return held;
}

LockState HeldLocks::of(const std::string& place) const {
  LockState worst = LockState::held;
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : all_) {
    const auto held = entry.lock();
    if (!held || !place.starts_with(held->folder)) continue;
    if (held->lost) return LockState::lost;
    if (Clock::now() > held->until.load()) worst = LockState::lapsed;
  }
  return worst;
}

}  // namespace zj
