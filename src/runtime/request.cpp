#include "runtime/request.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/thread_pool.hpp"

namespace zj {

Request::~Request() {
  if (on_lost != nullptr && unreported()) on_lost(*error_);
}

void Request::fail(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!ended_ && !error_) {
    error_ = error;
    failed_ = true;
  }
}

void Request::explain(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!ended_ && (!error_ || error_->code() != ErrorCode::cancelled)) {
    error_ = error;
    failed_ = true;
  }
}

void Request::fail_at_end(const Error& error) {
  const std::scoped_lock lock(mutex_);
  last_resort_ = error;
}

void Request::settle() {
  const std::scoped_lock lock(mutex_);
  if (!error_) error_ = last_resort_;
  failed_ = error_.has_value();
}

void Request::retract() {
  const std::scoped_lock lock(mutex_);
  if (cancel_asked_) return;
  error_.reset();
  last_resort_.reset();
  failed_ = false;
}

std::optional<ErrorCode> Request::failure() const {
  if (!failed_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  return error_ ? std::optional(error_->code()) : std::nullopt;
}

void Request::note_question(bool waits) const {
  if (!on_asked) return;
  std::unique_lock lock(mutex_);
  if (ended_) return;
  lock.unlock();
  on_asked(waits);
}

bool Request::cancel() {
  cancel_asked_ = true;
  fail({ErrorCode::cancelled,
        direction_ == Direction::read ? "the read was cancelled" : "the write was cancelled"});
  note_question(true);
  const std::scoped_lock lock(mutex_);
  return error_ && error_->code() == ErrorCode::cancelled;
}

void Request::keep(StringHeap&& strings) {
  const std::scoped_lock lock(mutex_);
  std::ranges::move(std::move(strings), std::back_inserter(strings_));
}

void Request::end() {
  settle();
  std::unique_lock lock(mutex_);
  ended_ = true;
  const auto hooks = std::exchange(hooks_, {});
  lock.unlock();
  on_end_.notify_all();
  for (const auto& hook : hooks) hook();
}

void Request::at_end(std::function<void()> hook) {
  note_question(true);
  std::unique_lock lock(mutex_);
  if (ended_) {
    lock.unlock();
    hook();
  } else {
    hooks_.push_back(std::move(hook));
  }
}

bool Request::wait(double seconds) const {
  note_question(seconds != 0);
  std::unique_lock lock(mutex_);
  return wait_until(on_end_, lock, seconds, [this] { return ended_; });
}

void Request::result() const {
  note_question(true);
  std::unique_lock lock(mutex_);
  on_end_.wait(lock, [this] { return ended_; });
  reported_ = true;
  if (error_) throw Error(*error_);
}

void Request::set_awaited() {
  const std::scoped_lock lock(mutex_);
  reported_ = true;
}

bool Request::awaited() const {
  const std::scoped_lock lock(mutex_);
  return reported_;
}

bool Request::awaits_caller() const {
  const std::scoped_lock lock(mutex_);
  return ended_ && !reported_;
}

bool Request::unreported() const {
  const std::scoped_lock lock(mutex_);
  return error_ && error_->code() != ErrorCode::cancelled && !reported_;
}

}  // namespace zj
