#include "write/write_check.hpp"

#include "engine/metadata_check.hpp"

namespace zj {

void WriteCheck::renew() {
  using namespace std::chrono_literals;
  const BoundView::Entry& target = request_.bound().entries().front();
  const Array& array = *target.array;
  if (!array.check) return;
  {
    const auto now = std::chrono::steady_clock::now();
    const std::scoped_lock lock(mutex_);
    if (running_ || error_ || now < due_) return;
    running_ = true;
    due_ = now + (array.store->costs().distant ? 250ms : 1ms);
  }
  const auto ended = [this, &array](const MetadataCheck::Finding& found) {
    auto error = found.mismatch ? found.mismatch : found.failure;
    if (found.undocumented) error = array.check->gone();
    if (found.mismatch) request_.explain(*found.mismatch);
    if (error) request_.fail(*error);
    const std::scoped_lock lock(mutex_);
    error_ = error;
    running_ = false;
    answered_ = true;
    on_end_.notify_all();
  };
  try {
    array.check->start(
        target.selections, [this] { return request_.failure() == ErrorCode::cancelled; }, blocking_,
        ended);
  } catch (...) {
    ended({.failure = current_error()});
  }
}

void WriteCheck::confirm() {
  renew();
  std::unique_lock lock(mutex_);
  on_end_.wait(lock, [this] { return answered_ || !running_; });
  if (error_) throw Error(*error_);
}

void WriteCheck::wait() {
  std::unique_lock lock(mutex_);
  on_end_.wait(lock, [this] { return !running_; });
}

}  // namespace zj
