#include "write/write_check.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/interrupt.hpp"
#include "runtime/metadata_check.hpp"

namespace zj {

/// One check.
struct WriteCheck::Round {
  Clock::time_point began = Clock::now();
  /// The writes that wait for it.
  std::atomic<std::size_t> users = 1;
  /// Nothing while it runs.
  std::optional<MetadataCheck::Result> found;
  Clock::time_point due;
  Clock::time_point expiry;

  [[nodiscard]] bool running() const { return !found && users > 0; }
};

WriteCheck::WriteCheck(Request& request, Shared& shared, ThreadPool& blocking)
    : request_(request),
      shared_(shared),
      blocking_(blocking),
      target_(request.bound().entries().front()) {
  if (!target_.array->check) return;
  Lock lock(shared_.mutex);
  rounds_ = &shared_.arrays[target_.array->check.get()];
  ++rounds_->writes;
  const bool busy = rounds_->newest && rounds_->newest->running();
  lock.unlock();
  if (!busy && target_.array->store->costs().high_latency) renew();
}

WriteCheck::~WriteCheck() {
  if (rounds_ == nullptr) return;
  Lock lock(shared_.mutex);
  leave(lock);
  if (--rounds_->writes == 0) shared_.arrays.erase(target_.array->check.get());
}

void WriteCheck::judge(const Round& round) {
  if (error_) return;
  MetadataCheck::Result found = *round.found;
  try {
    if (found.shape) target_.array->check->require_inside(target_.selections, *found.shape);
  } catch (const Error& error) {
    found.mismatch = error;
  }
  error_ = found.mismatch ? found.mismatch : found.failure;
  if (found.undocumented) error_ = target_.array->check->gone();
  if (found.mismatch) request_.explain(*found.mismatch);
  if (error_) request_.fail(*error_);
  due_ = std::max(due_, round.due);
  expiry_ = std::max(expiry_, round.expiry);
}

void WriteCheck::update() {
  if (round_ && round_->found) judge(*std::exchange(round_, nullptr));
  const auto& passed = rounds_->passed;
  if (passed && passed->began >= queued_ && passed->expiry > expiry_) judge(*passed);
}

void WriteCheck::renew() {
  if (rounds_ == nullptr) return;
  Lock lock(shared_.mutex);
  update();
  if (round_ || error_ || Clock::now() < due_) return;
  if (const auto& newest = rounds_->newest;
      newest && newest->running() && newest->began >= queued_) {
    round_ = newest;
    ++round_->users;
    return;
  }
  const auto round = rounds_->newest = round_ = std::make_shared<Round>();
  lock.unlock();
  using namespace std::chrono_literals;
  const Clock::duration least = target_.array->store->costs().high_latency ? 5ms : 250us;
  const auto ended = [round, least, &shared = shared_,
                      &rounds = *rounds_](const MetadataCheck::Result& found) {
    // Replacing an array takes several times as long as checking it.
    const auto now = Clock::now();
    const auto pause = std::max(now - round->began, least);
    const std::scoped_lock guard(shared.mutex);
    round->found = found;
    round->due = now + pause;
    round->expiry = now + (3 * pause);
    if (found.mismatch) rounds.passed = nullptr;
    if (!found.mismatch && !found.failure && !found.undocumented) rounds.passed = round;
    shared.on_end.notify_all();
  };
  try {
    target_.array->check->start({}, [round] { return round->users == 0; }, blocking_, ended);
  } catch (...) {
    ended({.failure = current_error()});
  }
}

void WriteCheck::await(Lock& lock, Clock::time_point time) {
  for (update(); round_ && time >= expiry_ && request_.failure() != ErrorCode::cancelled;
       update()) {
    shared_.on_end.wait_for(lock, kInterruptInterval);
  }
}

void WriteCheck::confirm() {
  if (rounds_ == nullptr) return;
  const auto asked = Clock::now();
  renew();
  Lock lock(shared_.mutex);
  await(lock, asked);
  if (error_) throw Error(*error_);
  if (round_ && asked >= expiry_) fail(ErrorCode::cancelled, "the write was cancelled");
}

void WriteCheck::wait() {
  if (rounds_ == nullptr) return;
  Lock lock(shared_.mutex);
  await(lock, Clock::time_point::max());
  leave(lock);
}

void WriteCheck::leave(Lock& lock) {
  const auto round = std::exchange(round_, nullptr);
  if (round && --round->users == 0)
    shared_.on_end.wait(lock, [&] { return round->found.has_value(); });
}

}  // namespace zj
