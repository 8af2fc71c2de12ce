#include "write/gpu/workspace.hpp"

#include <algorithm>
#include <utility>

namespace zj {

std::uint64_t Workspace::take(std::uint64_t size) {
  return std::exchange(data_size_, data_size_ + round_up<std::uint64_t>(size, Arena::kAlignment));
}

void Workspace::widen_front(std::uint64_t size) {
  front_size_ = std::max(front_size_, round_up<std::uint64_t>(size, Arena::kAlignment));
}

void Workspace::acquire() {
  tables_.resize(round_up(tables_.size(), Arena::kAlignment));
  memory_ = pool_.memory.acquire(tables_.size() + front_size_ + data_size_ + kReadSlack);
  pinned_ = pool_.tables.acquire(tables_.size());
  std::ranges::copy(tables_, pinned_.data());
  queue_ = pool_.borrow_queue();
}

void Workspace::finish() const {
  if (!queue_->poll()) queue_->wait();
}

const std::uint8_t* Workspace::pack(Table<Packing> rows, std::uint64_t size) {
  own_packed_ = pool_.memory.try_acquire(size);
  std::uint8_t* const packed = own_packed_ ? own_packed_->data() : front();
  send(rows);
  queue_->run(std::span<const Packing>(on_device(rows)), bases(packed));
  finish();
  queue_.reset();
  pinned_ = {};
  if (own_packed_) {
    memory_ = {};
  } else {
    memory_.shrink(tables_.size() + size);
  }
  return packed;
}

}  // namespace zj
