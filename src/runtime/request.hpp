#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "codec/chain.hpp"
#include "plan/selection.hpp"

namespace zj {

/// A read or a write as its caller sees it. It may outlive its engine. Safe from many threads.
class Request : Immovable {
 public:
  /// `strides` are in bytes.
  Request(std::shared_ptr<const View> view, std::uint8_t* destination, ShapeView strides,
          Direction direction = Direction::read)
      : view_(std::move(view)),
        direction_(direction),
        bound_(*view_, destination, strides, direction) {}

  ~Request();

  [[nodiscard]] Direction direction() const { return direction_; }

  [[nodiscard]] const BoundView& bound() const { return bound_; }
  /// Only until the request has started.
  [[nodiscard]] BoundView& bound() { return bound_; }
  /// Of the result, in bytes.
  [[nodiscard]] std::uint64_t size() const {
    return checked_product(view_->shape).value_or(0) * view_->data_type.size;
  }

  /// Makes `error` the outcome, unless there is one or the read has ended.
  void fail(const Error& error);
  /// Runs `work`, and fails with what that throws.
  template <class Work>
  void guard(const Work& work) {
    if (const auto error = error_of(work)) fail(*error);
  }
  /// As `fail`, for an error that may be the cause of an earlier one, which it replaces. A
  /// cancellation stays.
  void explain(const Error& error);
  /// As `fail` just before the end, so that any other error comes first.
  void fail_at_end(const Error& error);
  /// Fails now with what `fail_at_end` was given, if anything.
  void settle();
  /// Forgets its errors, unless it has been asked to cancel. No work on it may be running.
  void retract();
  [[nodiscard]] std::optional<ErrorCode> failure() const;
  /// Returns whether the outcome is, or will be, a cancellation.
  bool cancel();
  [[nodiscard]] bool failed() const { return failed_; }
  /// Keeps decoded strings alive as long as the request.
  void keep(StringHeap&& strings);
  void end();
  /// Calls `hook` at the end, or now if that is past. It may be called under the engine's locks,
  /// and must not throw.
  void at_end(std::function<void()> hook);

  /// Whether the read has ended within `seconds`; if those are negative, it waits without limit.
  [[nodiscard]] bool wait(double seconds) const;
  /// Waits for the end, and throws if the read failed.
  void result() const;
  /// Says that its caller is waiting for `result`, so that nobody else need be told of a failure.
  void set_awaited();
  [[nodiscard]] bool awaited() const;
  /// Whether it has an error, other than a cancellation, that `result` has not thrown.
  [[nodiscard]] bool unreported() const;
  /// Whether it has ended, and `result` has not been called.
  [[nodiscard]] bool awaits_caller() const;

  /// Set by a write before it replaces or erases its first key.
  std::atomic<bool> has_changed_store = false;
  /// Unless null, it gets an error that is still `unreported` when the request is destroyed.
  void (*on_lost)(const Error&) = nullptr;
  /// Unless empty, it is called when somebody asks about the end before that has come, and is told
  /// whether they wait for it. Set it before the request is shared.
  std::function<void(bool)> on_asked;

 private:
  void note_question(bool waits) const;

  std::shared_ptr<const View> view_;
  Direction direction_;
  BoundView bound_;
  mutable std::mutex mutex_;
  mutable std::condition_variable on_end_;
  bool ended_ = false;
  std::atomic<bool> cancel_asked_ = false;
  mutable bool reported_ = false;
  std::atomic<bool> failed_ = false;
  std::optional<Error> error_;
  std::optional<Error> last_resort_;
  StringHeap strings_;
  std::vector<std::function<void()>> hooks_;
};

}  // namespace zj
