#include "read/gpu/wave_runner.hpp"

#include <algorithm>
#include <utility>

#include "runtime/tuning.hpp"

namespace zj {

WaveRunner::WaveRunner(Device& device, Stats& stats, const WaveOptions& options,
                       std::function<void()> finished)
    : device_(device),
      stats_(stats),
      work_(options.budget.waves, device_memory(&device), stats.gpu_memory),
      tables_(options.budget.wave_tables, pinned_memory(&device), stats.host_memory),
      upload_budget_(options.budget.uploads),
      finished_(std::move(finished)) {
  while (queues_.size() < Tuning::kWaveQueues)
    idle_queues_.push_back(queues_.emplace_back(device.make_queue()).get());
  threads_.start(Tuning::kWaveQueues, [this] { work(); });
}

void WaveRunner::add(const std::shared_ptr<Attempt>& attempt, DeviceBatch batch, bool has_waiter) {
  const std::scoped_lock lock(mutex_);
  Backlog& backlog = backlogs_[attempt->id];
  backlog.attempt = attempt;
  backlog.has_waiter = has_waiter;
  backlog.load += batch.load;
  backlog.footprint += batch.footprint;
  backlog.uploaded += batch.upload_size;
  backlog.batches.push_back(std::move(batch));
  if (is_ready(backlog)) wake_.notify_one();
}

void WaveRunner::set_pressure(bool pressure) {
  const std::scoped_lock lock(mutex_);
  pressure_ = pressure;
  if (pressure) wake_.notify_one();
}

void WaveRunner::seal(const Attempt& attempt, bool here) noexcept {
  std::unique_lock lock(mutex_);
  const auto found = backlogs_.find(attempt.id);
  if (found == backlogs_.end()) return;
  Backlog& backlog = found->second;
  backlog.sealed = true;
  if (!here || idle_queues_.size() < queues_.size() || backlog.load > Tuning::kTinyWaveLoad ||
      backlog.batches.size() > 1 || !backlog.batches.front().streams.empty()) {
    wake_.notify_one();
    return;
  }
  RunningWave running = take(found);
  lock.unlock();
  launch(running);
  if (running.queue->poll()) {
    complete(std::move(running), true);
    return;
  }
  lock.lock();
  handed_over_.push_back(std::move(running));
  wake_.notify_one();
}

bool WaveRunner::is_ready(const Backlog& backlog) const {
  if (idle_queues_.empty()) return false;
  // A large read takes larger waves, so that the queues hold enough of it to hide their latency.
  // Uploads come at the pace of the bus, so their waves start smaller than cached ones.
  const std::size_t waves = backlog.uploaded > 0 ? 2 * Tuning::kLeastWaves : Tuning::kCachedWaves;
  const bool splits = backlog.batches.back().has_long_streams;
  const std::uint64_t load = std::max(splits ? Tuning::kSplitWaveLoad : Tuning::kWaveLoad,
                                      backlog.attempt->request->size() / waves);
  return backlog.sealed || (backlog.has_waiter && backlog.load >= load) ||
         backlog.footprint >= work_.budget() / waves ||
         backlog.uploaded >= upload_budget_ / (2 * Tuning::kLeastWaves) ||
         (pressure_ && idle_queues_.size() == queues_.size());
}

WaveRunner::Backlogs::iterator WaveRunner::find_ready() {
  return std::ranges::find_if(backlogs_,
                              [this](const auto& entry) { return is_ready(entry.second); });
}

WaveRunner::RunningWave WaveRunner::take(Backlogs::iterator found) {
  Backlog& backlog = found->second;
  RunningWave running{.attempt = backlog.attempt, .queue = idle_queues_.back()};
  idle_queues_.pop_back();
  const std::size_t waves = backlog.uploaded > 0 ? Tuning::kLeastWaves : Tuning::kCachedWaves;
  for (std::uint64_t footprint = 0, tables = 0; !backlog.batches.empty();
       backlog.batches.pop_front()) {
    DeviceBatch& batch = backlog.batches.front();
    footprint += batch.footprint;
    tables += batch.table_size;
    const bool full =
        footprint > work_.budget() / waves || tables > tables_.budget() / Tuning::kLeastWaves;
    if (full && !running.batches.empty()) break;
    backlog.load -= batch.load;
    backlog.footprint -= batch.footprint;
    backlog.uploaded -= batch.upload_size;
    running.batches.push_back(std::move(batch));
  }
  if (backlog.batches.empty()) backlogs_.erase(found);
  return running;
}

void WaveRunner::work() {
  std::unique_lock lock(mutex_);
  while (!threads_.stopping()) {
    RunningWave running;
    if (!handed_over_.empty()) {
      running = std::move(handed_over_.front());
      handed_over_.pop_front();
      lock.unlock();
    } else if (const auto backlog = find_ready(); backlog != backlogs_.end()) {
      running = take(backlog);
      if (find_ready() != backlogs_.end()) wake_.notify_one();
      lock.unlock();
      launch(running);
    } else {
      wake_.wait(lock);
      continue;
    }
    complete(std::move(running), false);
    lock.lock();
  }
}

void WaveRunner::launch(RunningWave& running) noexcept {
  if (running.attempt->stopped()) return;
  running.attempt->request->guard([&] {
    running.wave =
        std::make_unique<Wave>(device_, running.batches, running.attempt->request->size());
    Arena::Lease memory = work_.acquire(running.wave->device_size());
    running.wave->launch(*running.queue, running.attempt->phase().gate.get(), std::move(memory),
                         tables_.acquire(running.wave->pinned_size()));
    ++stats_.waves;
  });
}

void WaveRunner::complete(RunningWave running, bool finished) noexcept {
  running.attempt->request->guard([&] {
    if (!finished) running.queue->wait();
    if (running.attempt->stopped()) {
      // The queue may not have waited for these, and their memory is about to be reused.
      for (const DeviceBatch& batch : running.batches) {
        if (batch.uploaded) batch.uploaded->wait();
      }
    } else if (running.wave->succeeded()) {
      running.wave->check_filters();
      for (const DeviceBatch& batch : running.batches) {
        stats_.bytes_decoded_gpu += batch.decoded_on_device;
        for (const auto& run : batch.to_cache) run->cache().insert(run);
      }
    } else {
      running.attempt->wants_retry = true;
    }
  });
  running.wave.reset();
  running.batches.clear();
  {
    const std::scoped_lock lock(mutex_);
    idle_queues_.push_back(running.queue);
    if (find_ready() != backlogs_.end()) wake_.notify_one();
  }
  finished_();
}

}  // namespace zj
