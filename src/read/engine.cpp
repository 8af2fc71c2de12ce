#include "read/engine.hpp"

#include <algorithm>
#include <utility>

namespace zj {
namespace {

/// Enough requests in flight to fill a disk's or a file server's queue.
constexpr std::size_t kBlockingThreads = 32;
constexpr std::chrono::nanoseconds kLongestRest = std::chrono::milliseconds(10);

}  // namespace

Engine::Engine(const EngineOptions& options, Stats& stats)
    : scheduler_(options.threads, blocking_, stats),
      resolver_(scheduler_, blocking_, stats, options.table_memory),
      pageable_(
          options.pageable_memory, allocate_pages, stats.host_memory,
          [this] { scheduler_.memory_freed(); }, lease_alignment(options.io)),
      cache_(make_cache(options.cache_memory, options.allocate_cache, stats.host_cache)),
      host_(options.host(scheduler_, pageable_)),
      device_(options.device ? options.device(scheduler_, pageable_) : nullptr),
      blocking_(kBlockingThreads) {}

Engine::~Engine() {
  close();
  scheduler_.stop();
}

std::shared_ptr<Request> Engine::submit(std::shared_ptr<const View> view,
                                        const Destination& destination, bool lend,
                                        const Predecessors& predecessors) {
  auto request = std::make_shared<Request>(std::move(view), destination.data, destination.strides);
  if (request->bound().entries().empty()) {
    request->end();
    return request;
  }
  auto pass = std::make_unique<Pass>();
  pass->request = request;
  pass->backend = (destination.on_device ? device_ : host_).get();
  pass->host_cache = cache_.get();
  pass->checks_metadata = !destination.merging;
  std::vector<std::shared_ptr<Request>> earlier;
  if (predecessors) earlier = predecessors(request->bound());
  if (lend) pass->hurry = hurry();
  if (!destination.idle) pass->gate = pass->backend->gate(destination.data, destination.stream);
  {
    const std::scoped_lock lock(mutex_);
    if (closed_) fail(ErrorCode::invalid_argument, "the context is closed");
    pass->id = next_id_++;
    running_.emplace(pass->id, request);
  }
  if (!earlier.empty()) {
    defer(std::move(pass), earlier);
  } else if (lend) {
    const std::uint64_t id = pass->id;
    scheduler_.lend(id, [&] { start_pass(std::move(pass)); });
  } else {
    pace(request);
    start_pass(std::move(pass));
  }
  return request;
}

// A caller that has not yet taken its last result is reading ahead, and is about to use another.
// Its first moments decide whether the GPU runs dry, so they are not shared with this read.
void Engine::pace(const std::shared_ptr<Request>& request) {
  const auto now = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  const auto last = std::exchange(last_, request).lock();
  const auto step = now - std::exchange(last_time_, now);
  const bool ahead = running_.size() == 1 && last && last->awaits_caller();
  lock.unlock();
  if (ahead) scheduler_.rest_until(now + std::min(step / 5, kLongestRest));
}

void Engine::defer(std::unique_ptr<Pass> pass,
                   std::span<const std::shared_ptr<Request>> earlier) noexcept {
  const std::uint64_t id = pass->id;
  const auto request = pass->request;
  {
    const std::scoped_lock lock(mutex_);
    deferred_.emplace(id, std::move(pass));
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
  if (entry) start_pass(std::move(entry.mapped()));
}

void Engine::drop_stopped() {
  std::vector<std::uint64_t> stopped;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, pass] : deferred_) {
      if (pass->stopped()) stopped.push_back(id);
    }
  }
  for (const std::uint64_t id : stopped) resume(id);
  scheduler_.purge();
}

// NOLINTBEGIN(misc-no-recursion): passes are few

void Engine::start_pass(std::unique_ptr<Pass> pass) noexcept {
  const std::shared_ptr<Pass> shared(
      pass.release(), [this](Pass* ended) { end_pass(std::unique_ptr<Pass>(ended)); });
  try {
    resolver_.start(std::make_shared<Feed>(shared));
  } catch (...) {
    shared->request->fail(current_error());
  }
}

void Engine::end_pass(std::unique_ptr<Pass> pass) noexcept {
  if (pass->wants_retry.exchange(false) && !pass->request->failed()) {
    if (pass->outdated.exchange(false)) {
      ++pass->restarts;
    } else {
      pass->host_only = true;
    }
    start_pass(std::move(pass));
    return;
  }
  pass->gate.reset();
  pass->hurry.reset();
  const std::scoped_lock lock(mutex_);
  pass->request->end();
  running_.erase(pass->id);
  on_end_.notify_all();
}

// NOLINTEND(misc-no-recursion)

void Engine::flush() {
  const auto waiting = hurry();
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
