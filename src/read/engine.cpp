#include "read/engine.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "gpu/device.hpp"
#include "plan/mask_plan.hpp"
#include "runtime/tuning.hpp"

namespace zj {

Engine::Engine(const EngineOptions& options, Stats& stats)
    : disk_cache_(options.disk_cache.empty()
                      ? nullptr
                      : std::make_unique<DiskCache>(options.disk_cache, options.disk_cache_size,
                                                    blocking_, stats)),
      scheduler_(options.threads, blocking_, stats),
      resolver_(scheduler_, blocking_, stats, options.budget, disk_cache_.get()),
      pageable_(
          options.budget.pageable, pageable_memory(), stats.host_memory,
          [this] { scheduler_.memory_freed(); }, lease_alignment(options.io)),
      cache_(make_cache(options.cache_memory, options.allocate_cache, stats.host_cache)),
      host_(options.host(scheduler_, pageable_)),
      device_(options.device ? options.device(scheduler_, pageable_) : nullptr),
      gpu_(options.gpu),
      scratch_(gpu_, options.budget, stats),
      sparse_(gpu_, options.threads, scratch_),
      blocking_(Tuning::kBlockingThreads) {}

Engine::~Engine() {
  close();
  scheduler_.stop();
}

void Engine::plan(Attempt& attempt, std::shared_ptr<const View> view,
                  const Destination& destination) {
  std::span<const MaskPlan::Phase> earlier;
  if (view->parts.most().mask_depth > 0) {
    ScratchArena& scratch = scratch_.beside(destination.on_device);
    // The other half is for the next read.
    MaskPlan masks(*view, static_cast<std::int64_t>(scratch.budget() / 2));
    attempt.mask_tables = scratch.take(masks.table_size());
    const auto phases = std::make_shared<const std::vector<MaskPlan::Phase>>(
        std::move(masks).locate(attempt.mask_tables.data()));
    earlier = std::span(*phases).first(phases->size() - 1);
    view = {phases, &phases->back().view};  // the request keeps them all
  }
  attempt.request =
      std::make_shared<Request>(std::move(view), destination.data, destination.strides);
  attempt.phases.push_back({.bound = {attempt.request, &attempt.request->bound()}});
  for (const auto& [part, fills_tables] : std::views::reverse(earlier)) {
    attempt.phases.push_back(
        {.bound = fills_tables
                      ? std::make_shared<BoundView>(part, attempt.mask_tables.data(), Shape{1})
                      : std::make_shared<BoundView>(part, destination.data, destination.strides),
         .fills_tables = fills_tables});
  }
  for (Phase& phase : attempt.phases) {
    phase.sparse = sparse_.prepare(*phase.bound, destination.on_device, destination.compressed);
  }
  std::erase_if(attempt.phases,
                [](const Phase& phase) { return phase.bound->entries().empty() && !phase.sparse; });
}

void Engine::check_device_arrays(const BoundView& bound, const Destination& destination) const {
  for (const Array* array : bound.device_arrays()) {
    if (destination.on_device) {
      gpu_->check_reachable(array->device_values);
    } else if (!array->host_values) {
      fail(ErrorCode::invalid_argument, "a view of GPU memory can be read only into GPU memory");
    }
  }
}

std::shared_ptr<Request> Engine::submit(std::shared_ptr<const View> view,
                                        const Destination& destination, bool run_inline,
                                        const Predecessors& predecessors) {
  auto attempt = std::make_unique<Attempt>();
  plan(*attempt, std::move(view), destination);
  std::shared_ptr<Request> request = attempt->request;
  if (attempt->phases.empty()) {
    request->end();
    return request;
  }
  attempt->backend = (destination.on_device ? device_ : host_).get();
  attempt->host_cache = cache_.get();
  attempt->checks_metadata = !destination.merging;
  std::vector<std::shared_ptr<Request>> earlier;
  for (const Phase& phase : attempt->phases) {
    check_device_arrays(*phase.bound, destination);
    if (predecessors) std::ranges::move(predecessors(*phase.bound), std::back_inserter(earlier));
  }
  if (run_inline) attempt->waiter = mark_waiting();
  if (!destination.idle) {
    const auto gate = attempt->backend->gate(destination.data, destination.stream);
    for (Phase& phase : attempt->phases) {
      if (!phase.fills_tables) phase.gate = gate;
    }
  }
  {
    const std::scoped_lock lock(mutex_);
    if (closed_) fail(ErrorCode::invalid_argument, "the context is closed");
    attempt->id = next_id_++;
    running_.emplace(attempt->id, request);
  }
  if (!earlier.empty()) {
    defer(std::move(attempt), earlier);
  } else if (run_inline) {
    const std::uint64_t id = attempt->id;
    scheduler_.run_inline(id, [&] { start_attempt(std::move(attempt)); });
  } else {
    pace(request);
    start_attempt(std::move(attempt));
  }
  return request;
}

void Engine::await_stream(const void* memory, void* stream) {
  if (const auto fence = device_->gate(memory, stream)) fence->wait();
}

// A caller that has not yet taken its last result is reading ahead, and is about to launch kernels
// on that result. The GPU idles until it does, so the workers briefly leave the cores to it.
void Engine::pace(const std::shared_ptr<Request>& request) {
  const auto now = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  const auto last = std::exchange(last_, request).lock();
  const auto step = now - std::exchange(last_time_, now);
  const bool alone = running_.size() == 1;
  const bool ahead = alone && last && last->awaits_caller();
  lock.unlock();
  if (alone) scheduler_.caught_up();
  if (ahead) scheduler_.rest_until(now + std::min(step / 5, Tuning::kLongestRest));
}

void Engine::defer(std::unique_ptr<Attempt> attempt,
                   std::span<const std::shared_ptr<Request>> earlier) noexcept {
  const std::uint64_t id = attempt->id;
  const auto request = attempt->request;
  {
    const std::scoped_lock lock(mutex_);
    deferred_.emplace(id, std::move(attempt));
  }
  const auto left = std::make_shared<std::atomic<std::size_t>>(earlier.size());
  for (const auto& predecessor : earlier) {
    predecessor->at_end([this, id, left] {
      if (--*left == 0) scheduler_.dispatch([this, id] { resume(id); });
    });
  }
  if (request->failed()) resume(id);
}

void Engine::resume(std::uint64_t id) noexcept {
  std::unique_lock lock(mutex_);
  auto entry = deferred_.extract(id);
  lock.unlock();
  if (entry) start_attempt(std::move(entry.mapped()));
}

void Engine::drop_stopped() {
  std::vector<std::uint64_t> stopped;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, attempt] : deferred_) {
      if (attempt->stopped()) stopped.push_back(id);
    }
  }
  for (const std::uint64_t id : stopped) resume(id);
  scheduler_.purge();
}

// NOLINTBEGIN(misc-no-recursion): attempts are few

void Engine::start_attempt(std::unique_ptr<Attempt> attempt) noexcept {
  const std::shared_ptr<Attempt> shared(
      attempt.release(), [this](Attempt* ended) { end_attempt(std::unique_ptr<Attempt>(ended)); });
  shared->request->guard([&] { resolver_.start(std::make_shared<ProducerGuard>(shared)); });
}

void Engine::end_attempt(std::unique_ptr<Attempt> attempt) noexcept {
  if (attempt->misled.exchange(false)) attempt->request->retract();
  if (attempt->wants_retry.exchange(false) && !attempt->request->failed()) {
    if (attempt->outdated.exchange(false)) {
      ++attempt->restarts;
    } else {
      attempt->host_only = true;
    }
    start_attempt(std::move(attempt));
    return;
  }
  if (attempt->phase().sparse && !attempt->request->failed()) {
    Attempt* const held = attempt.release();
    sparse_.finish(*held, [this, held] { end_phase(std::unique_ptr<Attempt>(held)); });
    return;
  }
  end_phase(std::move(attempt));
}

void Engine::end_phase(std::unique_ptr<Attempt> attempt) noexcept {
  attempt->phases.pop_back();
  attempt->request->settle();  // or the next phase could retract this one's error
  if (!attempt->phases.empty() && !attempt->request->failed()) {
    attempt->host_only = false;
    attempt->restarts = 0;
    start_attempt(std::move(attempt));
    return;
  }
  attempt->phases.clear();
  attempt->mask_tables = {};
  attempt->waiter.reset();
  const std::scoped_lock lock(mutex_);
  attempt->request->end();
  running_.erase(attempt->id);
  on_end_.notify_all();
}

// NOLINTEND(misc-no-recursion)

void Engine::flush() {
  const auto waiting = mark_waiting();
  std::unique_lock lock(mutex_);
  const std::uint64_t next = next_id_;
  on_end_.wait(lock, [&] { return running_.empty() || running_.begin()->first >= next; });
}

void Engine::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    for (const auto& [id, request] : running_) request->cancel();
  }
  drop_stopped();
  flush();
}

}  // namespace zj
