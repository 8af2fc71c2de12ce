#include "read/gpu/wave_runner.hpp"

#include <algorithm>
#include <utility>

namespace zj {
namespace {

/// The driver has eight hardware queues by default, and more lanes would wait for each other.
constexpr std::size_t kLanes = 8;
/// A wave starts once it has this much to decode or place.
constexpr std::uint64_t kWaveLoad = 64 * kMiB;
/// Up to this load, a wave with nothing to decode takes less time than waking a thread twice.
constexpr std::uint64_t kTinyLoad = 2 * kMiB;
/// At least this many waves fit in the budget, so that they overlap however small it is.
constexpr std::size_t kLeastWaves = 4;
/// From the cache the decoders set the pace, and more waves keep them busier.
constexpr std::size_t kCachedWaves = 6;

}  // namespace

WaveRunner::WaveRunner(Device& device, Stats& stats, const WaveOptions& options,
                       std::function<void()> finished)
    : device_(device),
      stats_(stats),
      work_(
          options.work_memory(), [&device](std::size_t n) { return device.allocate(n); },
          stats.gpu_memory),
      tables_(
          options.table_memory, [&device](std::size_t n) { return device.allocate_pinned(n); },
          stats.host_memory),
      landing_budget_(options.landing_memory()),
      finished_(std::move(finished)) {
  while (lanes_.size() < kLanes)
    idle_lanes_.push_back(lanes_.emplace_back(device.make_lane()).get());
  try {
    while (threads_.size() < kLanes) threads_.emplace_back([this] { work(); });
  } catch (...) {
    stop();
    throw;
  }
}

void WaveRunner::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  threads_.clear();
}

void WaveRunner::add(const std::shared_ptr<Pass>& pass, Parcel parcel, bool hurried) {
  const std::scoped_lock lock(mutex_);
  Queue& queue = queues_[pass->id];
  queue.pass = pass;
  queue.hurried = hurried;
  queue.load += parcel.load;
  queue.footprint += parcel.footprint;
  queue.uploaded += parcel.upload_size;
  queue.parcels.push_back(std::move(parcel));
  if (is_ready(queue)) wake_.notify_one();
}

void WaveRunner::set_pressure(bool pressure) {
  const std::scoped_lock lock(mutex_);
  pressure_ = pressure;
  if (pressure) wake_.notify_one();
}

void WaveRunner::seal(const Pass& pass, bool here) noexcept {
  std::unique_lock lock(mutex_);
  const auto found = queues_.find(pass.id);
  if (found == queues_.end()) return;
  Queue& queue = found->second;
  queue.sealed = true;
  if (!here || idle_lanes_.size() < lanes_.size() || queue.load > kTinyLoad ||
      queue.parcels.size() > 1 || !queue.parcels.front().streams.empty()) {
    wake_.notify_one();
    return;
  }
  Flight flight = take(found);
  lock.unlock();
  launch(flight);
  if (flight.lane->poll()) {
    land(std::move(flight), true);
    return;
  }
  lock.lock();
  handed_over_.push_back(std::move(flight));
  wake_.notify_one();
}

bool WaveRunner::is_ready(const Queue& queue) const {
  if (idle_lanes_.empty()) return false;
  // A large read takes larger waves, so that the lanes hold enough of it to hide their latency.
  // Uploads come at the pace of the bus, so their waves start smaller than cached ones.
  const std::size_t waves = queue.uploaded > 0 ? 2 * kLeastWaves : kCachedWaves;
  const std::uint64_t load = std::max(kWaveLoad, queue.pass->request->size() / waves);
  return queue.sealed || (queue.hurried && queue.load >= load) ||
         queue.footprint >= work_.budget() / waves ||
         queue.uploaded >= landing_budget_ / (2 * kLeastWaves) ||
         (pressure_ && idle_lanes_.size() == lanes_.size());
}

WaveRunner::Queues::iterator WaveRunner::find_ready() {
  return std::ranges::find_if(queues_,
                              [this](const auto& entry) { return is_ready(entry.second); });
}

WaveRunner::Flight WaveRunner::take(Queues::iterator found) {
  Queue& queue = found->second;
  Flight flight{.pass = queue.pass, .lane = idle_lanes_.back()};
  idle_lanes_.pop_back();
  const std::size_t waves = queue.uploaded > 0 ? kLeastWaves : kCachedWaves;
  for (std::uint64_t footprint = 0, tables = 0; !queue.parcels.empty(); queue.parcels.pop_front()) {
    Parcel& parcel = queue.parcels.front();
    footprint += parcel.footprint;
    tables += parcel.table_size;
    const bool full = footprint > work_.budget() / waves || tables > tables_.budget() / kLeastWaves;
    if (full && !flight.parcels.empty()) break;
    queue.load -= parcel.load;
    queue.footprint -= parcel.footprint;
    queue.uploaded -= parcel.upload_size;
    flight.parcels.push_back(std::move(parcel));
  }
  if (queue.parcels.empty()) queues_.erase(found);
  return flight;
}

void WaveRunner::work() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    Flight flight;
    if (!handed_over_.empty()) {
      flight = std::move(handed_over_.front());
      handed_over_.pop_front();
      lock.unlock();
    } else if (const auto queue = find_ready(); queue != queues_.end()) {
      flight = take(queue);
      if (find_ready() != queues_.end()) wake_.notify_one();
      lock.unlock();
      launch(flight);
    } else {
      wake_.wait(lock);
      continue;
    }
    land(std::move(flight), false);
    lock.lock();
  }
}

void WaveRunner::launch(Flight& flight) noexcept {
  if (flight.pass->stopped()) return;
  try {
    flight.wave = std::make_unique<Wave>(device_, flight.parcels);
    Arena::Lease memory = work_.acquire(flight.wave->device_size());
    flight.wave->launch(*flight.lane, static_cast<const Fence*>(flight.pass->gate.get()),
                        std::move(memory), tables_.acquire(flight.wave->pinned_size()));
    ++stats_.waves;
  } catch (...) {
    flight.pass->request->fail(current_error());
  }
}

void WaveRunner::land(Flight flight, bool finished) noexcept {
  try {
    if (!finished) flight.lane->wait();
    if (flight.pass->stopped()) {
      // The lane may not have waited for these, and their memory is about to be reused.
      for (const Parcel& parcel : flight.parcels) {
        if (parcel.uploaded) parcel.uploaded->wait();
      }
    } else if (flight.wave->succeeded()) {
      for (const Parcel& parcel : flight.parcels) {
        stats_.bytes_decoded_gpu += parcel.decoded_on_device;
        for (const auto& run : parcel.to_cache) run->cache().insert(run);
      }
    } else {
      flight.pass->wants_retry = true;
    }
  } catch (...) {
    flight.pass->request->fail(current_error());
  }
  flight.wave.reset();
  flight.parcels.clear();
  {
    const std::scoped_lock lock(mutex_);
    idle_lanes_.push_back(flight.lane);
    if (find_ready() != queues_.end()) wake_.notify_one();
  }
  finished_();
}

}  // namespace zj
