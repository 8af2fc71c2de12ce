#pragma once

#include <exception>
#include <optional>
#include <utility>

#include "bindings.hpp"
#include "gil.hpp"

namespace zarrjet::python {

/// Releases the GIL for its lifetime, but for the moments in which the library lets it run Python's
/// signal handlers.
class SignalWatch {
 public:
  SignalWatch() : outer_(std::exchange(current(), this)) {
    zj_set_interrupt_check(check, this);
    unlocked_.emplace();
  }
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch() {
    // A handler may have called the library itself.
    current() = outer_;
    zj_set_interrupt_check(outer_ != nullptr ? check : nullptr, outer_);
  }

  /// Takes the GIL back, and throws what a handler has raised.
  void end() {
    unlocked_.reset();
    if (raised_) throw nb::python_error();
  }

 private:
  static SignalWatch*& current() {
    thread_local SignalWatch* watch = nullptr;
    return watch;
  }

  static std::int32_t check(void* user) {
    auto& self = *static_cast<SignalWatch*>(user);
    self.unlocked_.reset();
    self.raised_ = self.raised_ || PyErr_CheckSignals() != 0;
    self.unlocked_.emplace();
    return self.raised_ ? 1 : 0;
  }

  SignalWatch* outer_;
  std::optional<WithoutGil> unlocked_;
  bool raised_ = false;
};

/// Makes a blocking change without the GIL. An exception from a signal handler, as on Ctrl-C,
/// cancels it and passes through.
template <class Change>
auto interruptibly(const Change& change) {
  SignalWatch watch;
  std::exception_ptr failure;
  try {
    return change();
  } catch (...) {
    failure = std::current_exception();
  }
  watch.end();
  std::rethrow_exception(failure);
}

}  // namespace zarrjet::python
