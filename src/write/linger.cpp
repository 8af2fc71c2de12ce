#include "write/linger.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

#include "runtime/tuning.hpp"

namespace zj {

struct Linger::State {
  using Clock = std::chrono::steady_clock;

  struct Delayed {
    Clock::time_point began;
    std::function<void()> start;
  };

  /// Under the lock.
  void hurry() {
    if (std::exchange(hurried, delayed.size()) != delayed.size()) on_hurry.notify_one();
  }

  void run() {
    std::unique_lock lock(mutex);
    while (!delayed.empty()) {
      const auto due = std::min(last_write + Tuning::kLingerPause,
                                delayed.front().began + Tuning::kLongestLinger);
      if (hurried == 0 && Clock::now() < due) {
        on_hurry.wait_until(lock, due);
        continue;
      }
      if (hurried > 0) --hurried;
      const auto start = std::move(delayed.front().start);
      delayed.pop_front();
      lock.unlock();
      start();
      lock.lock();
    }
    running = false;
  }

  std::mutex mutex;
  std::condition_variable on_hurry;
  std::deque<Delayed> delayed;
  /// So many of the first are due at once.
  std::size_t hurried = 0;
  bool running = false;
  std::uint64_t writes = 0;
  Clock::time_point last_write;
};

Linger::Linger() : state_(std::make_shared<State>()) {}

void Linger::delay(std::function<void()> start) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->running) thread_.post([this] { state_->run(); });
  state_->running = true;
  state_->delayed.push_back({.began = State::Clock::now(), .start = std::move(start)});
}

void Linger::note_write() {
  const std::scoped_lock lock(state_->mutex);
  ++state_->writes;
  state_->last_write = State::Clock::now();
}

void Linger::hurry() {
  const std::scoped_lock lock(state_->mutex);
  state_->hurry();
}

std::function<void(bool)> Linger::listener() const {
  return [state = state_, writes = std::uint64_t{0}](bool waits) mutable {
    const std::scoped_lock lock(state->mutex);
    // A caller that asks twice, and starts no write in between, is waiting in a loop.
    if (std::exchange(writes, state->writes) == state->writes || waits) state->hurry();
  };
}

}  // namespace zj
