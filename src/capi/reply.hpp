// What the C interface's callbacks share.
#pragma once

#include <memory>
#include <utility>

#include "store/callback/callbacks.hpp"
#include "store/schemes.hpp"
#include "zarrjet.h"

struct zj_reply {
  zj::Callbacks::Reply answer;
  /// Set only where credentials were asked for. They come here, and the answer is then `Done`.
  zj::Credentials* credentials = nullptr;
};

namespace zj {

/// A pointer of the caller's, which may be null, and the function that releases it, if any.
class UserData {
 public:
  UserData(void* pointer, void (*release)(void*)) : pointer_(pointer), release_(release) {}
  UserData(UserData&& other) noexcept
      : pointer_(other.pointer_), release_(std::exchange(other.release_, nullptr)) {}
  ~UserData() {
    if (release_ != nullptr) release_(pointer_);
  }

  [[nodiscard]] void* get() const { return pointer_; }

 private:
  void* pointer_;
  void (*release_)(void*);
};

/// Calls `release` when the last copy is gone, or at once if it throws.
inline std::shared_ptr<const UserData> owning(void* user, void (*release)(void*)) {
  return std::make_shared<const UserData>(UserData(user, release));
}

/// Gives `ask` a reply to pass to a callback, and waits until that has been answered.
Callbacks::Answer await_reply(const std::function<void(zj_reply*)>& ask);

}  // namespace zj
