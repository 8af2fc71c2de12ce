#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/stats.hpp"
#include "store/store.hpp"

namespace zj {

/// Opens a key for its version when it is first asked to, and keeps the answer unless that is an
/// error.
class VersionProbe : public std::enable_shared_from_this<VersionProbe> {
 public:
  /// Unless `keeps_object` is set, the answer is only `version`.
  VersionProbe(std::shared_ptr<Store> store, std::string key, bool keeps_object)
      : store_(std::move(store)),
        key_(std::move(key)),
        costs_(store_->costs()),
        path_(path_to(*store_)),
        keeps_object_(keeps_object) {}

  [[nodiscard]] std::uint64_t merge_gap() const { return costs_.merge_gap; }
  [[nodiscard]] IoPath path(const Object& object) const {
    return object.as_file() != nullptr ? IoPath::posix : path_;
  }
  /// Once it has answered: the `dated_version`.
  [[nodiscard]] const std::string& version() const { return version_; }

  /// Takes the answer from another opening, before it is shared.
  void adopt(std::shared_ptr<Object> object) {
    object_ = std::move(object);
    answered_ = readable_ = true;
  }

  /// The object can be read only if `readable` is set.
  void get(bool readable, const Unwanted& unwanted, ThreadPool& blocking, OpenDone done) {
    std::unique_lock lock(mutex_);
    if (answered_ && (readable_ || !readable)) {
      const auto object = object_;
      lock.unlock();
      done(object, std::nullopt);
      return;
    }
    waiters_.push_back({.readable = readable, .unwanted = unwanted, .done = std::move(done)});
    if (waiters_.size() > 1) return;
    lock.unlock();
    start(readable, blocking);
  }

 private:
  struct Waiter {
    bool readable;
    Unwanted unwanted;
    OpenDone done;

    [[nodiscard]] bool is_unwanted() const { return unwanted && unwanted(); }
  };

  // NOLINTBEGIN(misc-no-recursion): only for a waiter that came while the store was being asked
  void start(bool readable, ThreadPool& blocking) {
    ahead_ = {.wanted = {.size = 1}, .into = &first_byte_, .versioned = true};
    ahead_.version_only = !readable;
    ahead_.unwanted = [this] {
      const std::scoped_lock lock(mutex_);
      return given_up_ = given_up_ || std::ranges::all_of(waiters_, &Waiter::is_unwanted);
    };
    const auto opened = [self = shared_from_this(), &blocking](
                            const std::shared_ptr<Object>& object,
                            const std::optional<Error>& error) {
      self->finish(object, error, blocking);
    };
    const auto store = store_;
    if (const auto error = error_of([&] { store->open(key_, &ahead_, blocking, opened); })) {
      finish(nullptr, error, blocking);
    }
  }

  void finish(const std::shared_ptr<Object>& object, const std::optional<Error>& error,
              ThreadPool& blocking) {
    std::unique_lock lock(mutex_);
    if (!error) {
      if (!answered_ && object) version_ = object->dated_version();
      answered_ = true;
      readable_ = !ahead_.unreadable;
      if (keeps_object_) object_ = object;
      if (!keeps_object_) store_.reset();
    }
    const bool given_up = std::exchange(given_up_, false);
    std::vector<Waiter> served;
    for (Waiter& waiter : std::exchange(waiters_, {})) {
      const bool again = error ? given_up && !waiter.is_unwanted() : waiter.readable && !readable_;
      (again ? waiters_ : served).push_back(std::move(waiter));
    }
    const bool more = !waiters_.empty();
    lock.unlock();
    if (more) start(true, blocking);
    for (const Waiter& waiter : served) waiter.done(object, error);
  }
  // NOLINTEND(misc-no-recursion)

  std::shared_ptr<Store> store_;
  std::string key_;
  StoreCosts costs_;
  IoPath path_;
  bool keeps_object_;
  std::uint8_t first_byte_ = 0;
  InitialRead ahead_;

  std::mutex mutex_;
  /// The store is being asked whenever there are any.
  std::vector<Waiter> waiters_;
  bool given_up_ = false;
  bool answered_ = false;
  bool readable_ = false;
  std::string version_;
  std::shared_ptr<Object> object_;
};

}  // namespace zj
