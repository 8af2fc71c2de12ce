#include "base/interrupt.hpp"

#include <utility>

#include "base/error.hpp"

namespace zj {
namespace {

thread_local InterruptCheck thread_check;

}  // namespace

InterruptCheck set_interrupt_check(InterruptCheck check) {
  return std::exchange(thread_check, check);
}

void check_interrupt() {
  const auto [interrupted, user] = thread_check;
  if (interrupted != nullptr && interrupted(user) != 0) {
    fail(ErrorCode::cancelled, "the call was interrupted");
  }
}

}  // namespace zj
