#pragma once

#include <csignal>
#include <exception>
#include <optional>
#include <utility>

#include "bindings.hpp"
#include "gil.hpp"

namespace zarrjet::python {

/// The signals whose handlers run during a call. The others wait until it has returned.
enum class Signals : std::uint8_t {
  all,
  /// For a change that holds a node's lock, which a handler that saves a checkpoint would want.
  ctrl_c,
};

/// Releases the GIL for its lifetime, but for the moments in which the library lets it run Python's
/// signal handlers.
class SignalWatch {
 public:
  explicit SignalWatch(Signals signals)
      : signals_(signals), outer_(std::exchange(current(), this)) {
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
    self.raised_ = self.raised_ || !self.run_handlers();
    self.unlocked_.emplace();
    return self.raised_ ? 1 : 0;
  }

  /// Returns false if one has raised.
  [[nodiscard]] bool run_handlers() const {
    if (signals_ == Signals::all) return PyErr_CheckSignals() == 0;
    if (PyOS_InterruptOccurred() == 0) return true;
    try {
      const nb::object handler = nb::module_::import_("signal").attr("getsignal")(SIGINT);
      auto* frame = reinterpret_cast<PyObject*>(PyEval_GetFrame());
      if (PyCallable_Check(handler.ptr()) != 0) {
        handler(SIGINT, nb::handle(frame != nullptr ? frame : Py_None));
      }
      return true;
    } catch (nb::python_error& error) {
      error.restore();
      return false;
    }
  }

  Signals signals_;
  SignalWatch* outer_;
  std::optional<WithoutGil> unlocked_;
  bool raised_ = false;
};

/// Makes a blocking change without the GIL. An exception from a signal handler, as on Ctrl-C,
/// cancels it and passes through.
template <class Change>
auto interruptibly(const Change& change, Signals signals = Signals::ctrl_c) {
  SignalWatch watch(signals);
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
