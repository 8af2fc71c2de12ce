#include "store/cloud/tenures.hpp"

#include "store/http/network.hpp"

namespace zj {

std::shared_ptr<Tenures::Held> Tenures::begin(const std::string& folder, Clock::time_point until) {
  auto held = std::make_shared<Held>(folder, until);
  const std::scoped_lock lock(remote_mutex());
  std::erase_if(all_, [](const auto& other) { return other.expired(); });
  all_.push_back(held);
  return held;
}

Tenure Tenures::of(const std::string& key) const {
  Tenure worst = Tenure::sure;
  const std::scoped_lock lock(remote_mutex());
  for (const auto& entry : all_) {
    const auto held = entry.lock();
    if (!held || !key.starts_with(held->folder) || held->process != ::getpid()) continue;
    if (held->lost) return Tenure::lost;
    if (Clock::now() > held->until.load()) worst = Tenure::lapsed;
  }
  return worst;
}

}  // namespace zj
