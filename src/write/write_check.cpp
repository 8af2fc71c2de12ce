#include "write/write_check.hpp"

#include <algorithm>

#include "runtime/metadata_check.hpp"

namespace zj {

WriteCheck::WriteCheck(Request& request, ThreadPool& blocking)
    : request_(request), blocking_(blocking), target_(request.bound().entries().front()) {}

void WriteCheck::renew() {
  const Array& array = *target_.array;
  if (!array.check) return;
  const auto began = Clock::now();
  {
    const std::scoped_lock lock(mutex_);
    if (running_ || error_ || began < due_) return;
    running_ = true;
  }
  const auto ended = [this, &array, began](const MetadataCheck::Result& found) {
    using namespace std::chrono_literals;
    auto error = found.mismatch ? found.mismatch : found.failure;
    if (found.undocumented) error = array.check->gone();
    if (found.mismatch) request_.explain(*found.mismatch);
    if (error) request_.fail(*error);
    // Replacing an array takes several times as long as checking it.
    const auto now = Clock::now();
    const auto pause =
        std::max<Clock::duration>(now - began, array.store->costs().high_latency ? 5ms : 250us);
    const std::scoped_lock lock(mutex_);
    error_ = std::move(error);
    due_ = now + pause;
    expiry_ = now + (3 * pause);
    running_ = false;
    on_end_.notify_all();
  };
  const auto unwanted = [this] { return request_.failure() == ErrorCode::cancelled; };
  try {
    array.check->start(target_.selections, unwanted, blocking_, ended);
  } catch (...) {
    ended({.failure = current_error()});
  }
}

void WriteCheck::confirm() {
  if (!target_.array->check) return;
  const auto asked = Clock::now();
  renew();
  std::unique_lock lock(mutex_);
  on_end_.wait(lock, [&] { return asked < expiry_ || !running_; });
  if (error_) throw Error(*error_);
}

void WriteCheck::wait() {
  std::unique_lock lock(mutex_);
  on_end_.wait(lock, [this] { return !running_; });
}

}  // namespace zj
