#include "store/http/network.hpp"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <list>
#include <thread>
#include <utility>

#include "base/cores.hpp"
#include "base/descriptors.hpp"
#include "base/per_process.hpp"
#include "store/http/event_loop.hpp"

namespace zj {
namespace {

using namespace std::chrono_literals;

/// How soon a cancellation, a time-out or the end of a delay is noticed.
constexpr auto kTick = 20ms;
/// Object stores close a connection that has been idle for as little as 20 s.
constexpr auto kLongestIdle = 15s;
constexpr std::size_t kFirstWindow = 32;
constexpr std::size_t kLeastWindow = 4;

/// The exchanges with one origin. As in TCP, the number in flight doubles with each round trip that
/// goes well, and halves when the server is overloaded; after that it grows slowly.
struct OriginQueue {
  std::deque<Exchange> waiting;
  std::size_t active = 0;
  double window = kFirstWindow;
  std::optional<Clock::time_point> congested_at;

  [[nodiscard]] bool can_start() const {
    return !waiting.empty() && static_cast<double>(active) < window &&
           active < waiting.front().connections;
  }

  void adapt(const Response& response) {
    const auto now = Clock::now();
    const auto since_congestion = congested_at ? now - *congested_at : Clock::duration::max();
    if (response.transient || response.status == 429 || response.status == 503) {
      // The requests that were in flight together fail together, and count as one.
      if (since_congestion < 200ms) return;
      window = std::max<double>(kLeastWindow, window / 2);
      congested_at = now;
    } else if (!response.failure && !waiting.empty() && static_cast<double>(active) >= window) {
      window += since_congestion > 5s ? 1 : 4 / window;
    }
  }
};

struct Worker {
  template <class Ended>
  Worker(std::size_t kept_connections, Ended ended)
      : loop(kept_connections, [this, ended](const Exchange& exchange, Response response) {
          ended(*this, exchange, std::move(response));
        }) {}

  EventLoop loop;
  std::vector<Exchange> inbox;
  /// Its exchanges, with those in the inbox.
  std::size_t load = 0;
};

/// All but the event loops is under `remote_mutex`. It is never destroyed.
class Network {
 public:
  void submit(Exchange exchange) {
    if (closed_) fail(ErrorCode::cancelled, "the process is exiting");
    if (workers_.empty()) add_worker();
    ++unanswered_;
    if (exchange.not_before > Clock::now()) {
      delayed_.push_back(std::move(exchange));
      workers_.front().loop.wake();
    } else {
      enqueue(std::move(exchange));
      dispatch();
    }
  }

  /// Gives up every exchange, so that no thread is inside the TLS library while that cleans up.
  void close(std::unique_lock<std::mutex>& lock) {
    closed_ = true;
    for (const Worker& worker : workers_) worker.loop.wake();
    on_exit_.wait_for(lock, 1s, [this] { return threads_ == 0; });
  }

 private:
  void add_worker() {
    std::list<Worker> added;
    added.emplace_back(ceil_div(most_active_, most_workers_),
                       std::bind_front(&Network::ended, this));
    std::thread([this, worker = added.begin()] { serve(worker); }).detach();
    workers_.splice(workers_.end(), added);
    ++threads_;
  }

  /// The first of the least busy, so that a chain of requests keeps to one connection.
  Worker& choose_worker() {
    Worker& least = *std::ranges::min_element(workers_, {}, &Worker::load);
    if (least.load == 0 || workers_.size() >= most_workers_) return least;
    try {
      add_worker();
      return workers_.back();
    } catch (const std::exception&) {
      return least;
    }
  }

  void start(OriginQueue& queue, Exchange exchange) {
    Worker& worker = choose_worker();
    if (worker.inbox.empty()) worker.loop.wake();
    worker.inbox.push_back(std::move(exchange));
    ++worker.load;
    ++queue.active;
    ++active_;
  }

  void enqueue(Exchange exchange) {
    OriginQueue& queue = queues_[exchange.url.origin()];
    if (exchange.urgent) {
      start(queue, std::move(exchange));
    } else {
      queue.waiting.push_back(std::move(exchange));
    }
  }

  /// Starts waiting exchanges while there is room, the origin with the fewest in flight first.
  void dispatch() {
    while (active_ < most_active_) {
      OriginQueue* next = nullptr;
      for (auto& [origin, queue] : queues_) {
        if (queue.can_start() && (next == nullptr || queue.active < next->active)) next = &queue;
      }
      if (next == nullptr) return;
      start(*next, std::move(next->waiting.front()));
      next->waiting.pop_front();
    }
  }

  void ended(Worker& worker, const Exchange& exchange, Response response) {
    {
      const std::scoped_lock lock(remote_mutex());
      OriginQueue& queue = queues_[exchange.url.origin()];
      queue.adapt(response);
      --queue.active;
      --active_;
      --worker.load;
      --unanswered_;
      dispatch();
    }
    exchange.done(std::move(response));
  }

  /// Queues the exchanges whose delay is over, and returns the waiting ones that are unwanted.
  std::vector<Exchange> sweep() {
    std::vector<Exchange> dropped;
    const auto now = last_sweep_ = Clock::now();
    const auto wanted = [this](const Exchange& exchange) {
      return !closed_ && !exchange.is_unwanted();
    };
    for (Exchange& exchange : std::exchange(delayed_, {})) {
      if (exchange.not_before > now && wanted(exchange)) {
        delayed_.push_back(std::move(exchange));
      } else {
        enqueue(std::move(exchange));
      }
    }
    for (auto& [origin, queue] : queues_) {
      const auto rest = std::ranges::stable_partition(queue.waiting, wanted);
      std::ranges::move(rest, std::back_inserter(dropped));
      queue.waiting.erase(rest.begin(), rest.end());
    }
    unanswered_ -= dropped.size();
    dispatch();
    return dropped;
  }

  void serve(std::list<Worker>::iterator worker) {
    sigset_t signals{};
    ::sigfillset(&signals);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::unique_lock lock(remote_mutex());
    auto last_busy = Clock::now();
    auto last_tick = last_busy;
    while (true) {
      const auto now = Clock::now();
      const bool busy = unanswered_ > 0;
      const bool closed = closed_;
      if (busy) last_busy = now;
      if (!busy && (closed || now - last_busy >= kLongestIdle)) break;
      auto dropped = now - last_sweep_ >= kTick ? sweep() : std::vector<Exchange>();
      auto inbox = std::exchange(worker->inbox, {});
      lock.unlock();
      for (const Exchange& exchange : std::exchange(dropped, {})) exchange.done(abandoned());
      for (Exchange& exchange : std::exchange(inbox, {})) worker->loop.start(std::move(exchange));
      worker->loop.turn(busy ? kTick : kLongestIdle);
      if (now - last_tick >= kTick) {
        worker->loop.sweep(closed);
        last_tick = now;
      }
      lock.lock();
    }
    std::list<Worker> ending;
    ending.splice(ending.end(), workers_, worker);
    if (workers_.empty()) queues_.clear();
    lock.unlock();
    ending.clear();
    lock.lock();
    --threads_;
    on_exit_.notify_all();
  }

  std::size_t most_active_ = descriptor_share();
  /// Receiving costs two copies, and with TLS a decryption, while a read's workers have little to
  /// do.
  std::size_t most_workers_ = std::clamp<std::size_t>(usable_cores(), 1, 16);
  std::list<Worker> workers_;
  std::map<std::string, OriginQueue> queues_;
  std::deque<Exchange> delayed_;
  std::size_t active_ = 0;
  std::size_t unanswered_ = 0;
  Clock::time_point last_sweep_;
  std::size_t threads_ = 0;
  bool closed_ = false;
  std::condition_variable on_exit_;
};

void close_network() {
  std::unique_lock lock(remote_mutex());
  per_process<Network>().close(lock);
}

}  // namespace

void submit(Exchange exchange) {
  // After libcurl has started, so that this runs before its TLS library's own handler.
  curl();
  [[maybe_unused]] static const int registered = std::atexit(close_network);
  const std::scoped_lock lock(remote_mutex());
  per_process<Network>().submit(std::move(exchange));
}

}  // namespace zj
