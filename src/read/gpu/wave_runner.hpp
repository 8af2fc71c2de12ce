#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "gpu/options.hpp"
#include "read/attempt.hpp"
#include "read/gpu/wave.hpp"
#include "runtime/stats.hpp"

namespace zj {

/// Gathers uploaded parcels into waves and runs them on several lanes at once.
///
/// A decoder call lasts as long as its slowest stream however few there are, so waves must be large
/// and must overlap. Each lane has a thread, which sleeps while its wave runs.
class WaveRunner {
 public:
  /// `finished` runs after each wave has released its parcels.
  WaveRunner(Device& device, Stats& stats, const WaveOptions& options,
             std::function<void()> finished);
  WaveRunner(const WaveRunner&) = delete;
  WaveRunner& operator=(const WaveRunner&) = delete;
  ~WaveRunner() { stop(); }

  /// Unless `hurried`, waves grow as large as memory allows, which disturbs other GPU work least.
  void add(const std::shared_ptr<Pass>& pass, Parcel parcel, bool hurried);
  /// The pass will add no more. With `here`, this thread may run its last wave if that is tiny.
  void seal(const Pass& pass, bool here) noexcept;
  /// While set, uploads are waiting for memory, so small waves run rather than wait to grow.
  void set_pressure(bool pressure);
  /// Joins the threads. No pass may be left.
  void stop();

 private:
  struct Queue {
    std::shared_ptr<Pass> pass;
    std::deque<Parcel> parcels;
    std::uint64_t load = 0;
    std::uint64_t footprint = 0;
    std::uint64_t uploaded = 0;
    bool hurried = false;
    bool sealed = false;
  };
  using Queues = std::map<std::uint64_t, Queue>;

  /// A lane and the wave that has it.
  struct Flight {
    std::shared_ptr<Pass> pass;
    std::vector<Parcel> parcels;
    std::unique_ptr<Wave> wave;
    Lane* lane = nullptr;
  };

  void work();
  [[nodiscard]] bool is_ready(const Queue& queue) const;
  [[nodiscard]] Queues::iterator find_ready();
  Flight take(Queues::iterator found);
  void launch(Flight& flight) noexcept;
  void land(Flight flight, bool finished) noexcept;

  Device& device_;
  Stats& stats_;
  Arena work_;
  Arena tables_;
  std::size_t landing_budget_;
  std::function<void()> finished_;
  std::vector<std::unique_ptr<Lane>> lanes_;

  std::mutex mutex_;
  std::condition_variable wake_;
  Queues queues_;
  std::vector<Lane*> idle_lanes_;
  /// Launched by a caller's thread, which did not stay to see them finish.
  std::deque<Flight> handed_over_;
  bool pressure_ = false;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace zj
