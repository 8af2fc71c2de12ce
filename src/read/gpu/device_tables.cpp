#include "read/gpu/device_tables.hpp"

#include <utility>

#include "runtime/tuning.hpp"

namespace zj {

DeviceTables::DeviceTables(Device& device)
    : device_(device), pool_(Tuning::kPooledTables, device_memory(&device), gauge_) {}

const std::uint8_t* DeviceTables::find(const HeldValues& table) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = copies_.find(table); known != copies_.end()) return known->second.data();
  const std::size_t size = table->size();
  auto copy = size <= pool_.budget() ? pool_.try_acquire(size) : std::nullopt;
  if (!copy) {
    const auto memory = std::make_shared<Allocation>(device_.allocate(size));
    copy.emplace(Bytes(memory->get(), size), memory);
  }
  if (!queue_) queue_ = device_.make_queue();
  queue_->bring(copy->data(), table->data(), size);
  queue_->wait();
  return copies_.emplace(table, std::move(*copy)).first->second.data();
}

void DeviceTables::forget_unused() {
  // A caller that starts a read does not wait for another's upload.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) std::erase_if(copies_, [](const auto& copy) { return copy.first.expired(); });
}

}  // namespace zj
