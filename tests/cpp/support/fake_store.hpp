// A slow store in memory. It answers on its own thread, after a delay and in random order.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "store/store.hpp"

namespace zj {

/// Safe from many threads. It must outlive the engines that read it.
class FakeStore final : public Store {
 public:
  using Data = std::vector<std::uint8_t>;

  struct Call {
    std::string key;
    /// Empty for an open.
    std::vector<ByteRange> ranges;
  };
  using Filter = std::function<bool(const Call&)>;

  ~FakeStore() override {
    change([this] { stopping_ = true; });
  }

  /// Objects that are already open go on seeing the old value.
  void put(const std::string& key, Data data) {
    change([&] { values_[key] = std::make_shared<Value>(std::move(data), ++versions_); });
  }
  /// Matching calls get no answer until `release`.
  void hold(Filter filter) {
    change([&] { held_ = std::move(filter); });
  }
  void release() { hold({}); }
  void fail_on(Filter filter) {
    change([&] { failing_ = std::move(filter); });
  }
  /// Makes objects admit that they cannot tell their versions apart.
  void hide_versions() {
    change([this] { versioned_ = false; });
  }

  /// Whether `count` held calls arrive in time.
  bool wait_until_held(std::size_t count,
                       std::chrono::milliseconds time = std::chrono::seconds(20)) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, time, [&] { return waiting_.size() >= count; });
  }
  /// The calls since this was last asked.
  std::vector<Call> take_calls() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(calls_, {});
  }
  std::size_t open_objects() {
    const std::scoped_lock lock(mutex_);
    return open_;
  }
  std::size_t most_open_objects() {
    const std::scoped_lock lock(mutex_);
    return most_open_;
  }

  void open(const std::string& key, InitialRead*, ThreadPool&, OpenDone done) override {
    answer_later({.key = key}, [this, key, done = std::move(done)](std::optional<Error> error) {
      auto object = error ? nullptr : find(key);
      done(std::move(object), std::move(error));
    });
  }
  std::vector<std::string> list(const std::string&) override {
    fail(ErrorCode::store, "a read must never list a directory");
  }
  std::string locate(const std::string& key) const override { return "fake/" + key; }
  StoreCosts costs() const override { return {}; }

 private:
  struct Value {
    Data data;
    int version;
  };

  struct Pending {
    Call call;
    ReadDone answer;
  };

  class Opened final : public Object {
   public:
    Opened(FakeStore& store, std::string key, std::shared_ptr<Value> value, bool versioned)
        : store_(store), key_(std::move(key)), value_(std::move(value)), versioned_(versioned) {}
    ~Opened() override {
      store_.change([this] { --store_.open_; });
    }

    std::uint64_t size() const override { return value_->data.size(); }
    std::string version() const override {
      return versioned_ ? std::to_string(value_->version) : "";
    }

    // It borrows `this` and `reads`, so that a sanitizer sees a caller who lets go too early.
    void read(const Unwanted&, std::span<const RangeRead> reads, ThreadPool&,
              ReadDone done) override {
      Call call{.key = key_};
      for (const RangeRead& read : reads) call.ranges.push_back(read.range);
      store_.answer_later(call, [this, reads, done = std::move(done)](std::optional<Error> error) {
        for (const auto& [range, into] : reads) {
          if (range.end() > size()) error = Error(ErrorCode::internal, "a read past the end");
          if (!error) std::copy_n(value_->data.data() + range.offset, range.size, into);
        }
        done(std::move(error));
      });
    }

   private:
    FakeStore& store_;
    std::string key_;
    std::shared_ptr<Value> value_;
    bool versioned_;
  };

  /// Held calls fall due once there is no filter.
  void change(const std::function<void()>& edit) {
    const std::scoped_lock lock(mutex_);
    edit();
    if (!held_) {
      for (Pending& pending : std::exchange(waiting_, {})) due_.push_back(std::move(pending));
    }
    changed_.notify_all();
  }

  void answer_later(const Call& call, ReadDone answer) {
    change([&] {
      calls_.push_back(call);
      (held_ && held_(call) ? waiting_ : due_).push_back({call, std::move(answer)});
    });
  }

  std::shared_ptr<Object> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    if (found == values_.end()) return nullptr;
    most_open_ = std::max(most_open_, ++open_);
    return std::make_shared<Opened>(*this, key, found->second, versioned_);
  }

  void serve() {
    std::mt19937 random(1);
    for (bool backlog = false;;) {
      if (!backlog) std::this_thread::sleep_for(std::chrono::microseconds(20));
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || !due_.empty(); });
      if (due_.empty()) return;
      std::swap(due_[random() % due_.size()], due_.back());
      const Pending next = std::move(due_.back());
      due_.pop_back();
      backlog = due_.size() > 64;
      std::optional<Error> error;
      if (failing_ && failing_(next.call)) error = Error(ErrorCode::store, "the line is down");
      lock.unlock();
      next.answer(std::move(error));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, std::shared_ptr<Value>> values_;
  int versions_ = 0;
  bool versioned_ = true;
  Filter held_;
  Filter failing_;
  std::vector<Pending> due_;
  std::vector<Pending> waiting_;
  std::vector<Call> calls_;
  std::size_t open_ = 0;
  std::size_t most_open_ = 0;
  bool stopping_ = false;
  std::jthread thread_{[this] { serve(); }};
};

}  // namespace zj
