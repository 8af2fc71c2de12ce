#pragma once

#include <atomic>
#include <memory>

namespace zj {

/// A value that is made when it is first wanted. Threads that race may each make one, and all get
/// the same, so there is no lock for a fork to inherit. A copy starts without the value.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) noexcept {}
  Lazy& operator=(const Lazy& other) noexcept {
    if (this != &other) reset();
    return *this;
  }
  ~Lazy() { reset(); }

  template <class Make>
  const T& get(Make make) const {
    const T* known = value_.load();
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

  /// Not while another thread uses it.
  void reset() {
    if (value_.load() != nullptr) delete value_.exchange(nullptr);
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace zj
