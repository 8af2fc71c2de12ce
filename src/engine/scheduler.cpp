#include "engine/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace zj {
namespace {

/// Planning pauses while a request has this many batches waiting for memory.
constexpr std::size_t kMostWaiting = 1024;

thread_local const Scheduler* serving = nullptr;
thread_local bool lent = false;

template <class T>
T pop_front(std::deque<T>& queue) {
  T front = std::move(queue.front());
  queue.pop_front();
  return front;
}

/// A batch whose ranges are on their way.
struct Fetching {
  Batch batch;
  Room room;
  std::vector<RangeRead> reads;
  std::atomic<std::size_t> pending = 0;
};

void consume(Fetching& fetching) {
  const Batch batch = std::move(fetching.batch);
  Room room = std::move(fetching.room);
  try {
    if (!batch.pass().stopped()) batch.pass().backend->consume(batch, std::move(room));
  } catch (...) {
    batch.pass().request->fail(current_error());
  }
}

}  // namespace

Scheduler::Scheduler(std::size_t threads, std::size_t most_open, ThreadPool& blocking, Stats& stats)
    : thread_count_(threads), most_open_(most_open), blocking_(blocking), stats_(stats) {
  try {
    while (workers_.size() < threads) workers_.emplace_back([this] { work(); });
  } catch (...) {
    stop();
    throw;
  }
}

void Scheduler::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  workers_.clear();
}

bool Scheduler::on_lent_thread() const { return serving == this && lent; }

std::size_t Scheduler::most_per_slice() const {
  return std::max<std::size_t>(1, most_open_ / (2 * thread_count_));
}

void Scheduler::wake_worker() {
  if (!on_lent_thread()) wake_.notify_one();
}

void Scheduler::push(Job job) {
  const std::scoped_lock lock(mutex_);
  auto& jobs = queues_[job.feed->pass()->id].jobs;
  // Depth first: finishing a shard closes it.
  jobs.insert(job.opens ? jobs.end() : jobs.begin(), std::move(job));
  wake_worker();
}

void Scheduler::push(Batch batch) {
  const bool draining = batch.drains;
  {
    const std::scoped_lock lock(mutex_);
    (draining ? draining_ : queues_[batch.pass().id].batches).push_back(std::move(batch));
    wake_worker();
  }
  if (draining) memory_freed();
}

void Scheduler::memory_freed() {
  ++frees_;
  if (!starved_) return;
  const std::scoped_lock lock(mutex_);
  starved_ = false;
  wake_.notify_one();
}

void Scheduler::dispatch(std::function<void()> task) {
  if (serving == this) {
    task();
    return;
  }
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void Scheduler::lend(std::uint64_t id, const std::function<void()>& start) {
  serving = this;
  lent = true;
  start();
  std::unique_lock lock(mutex_);
  for (auto queue = queues_.find(id); queue != queues_.end(); queue = queues_.find(id)) {
    const auto& [batches, jobs] = queue->second;
    const bool single = batches.size() + jobs.size() == 1 &&
                        (jobs.empty() || (can_plan(queue->second) &&
                                          jobs[0].last - jobs[0].first <= jobs[0].slice));
    if (!single || starved_) break;
    Work next = take_from(queue);
    lock.unlock();
    run(std::move(next));
    lock.lock();
  }
  serving = nullptr;
  lent = false;
  if (has_work()) wake_.notify_all();
}

void Scheduler::purge() {
  std::vector<Queues::node_type> dropped;  // outlives the lock: releasing work may end a pass
  const std::scoped_lock lock(mutex_);
  for (auto queue = queues_.begin(); queue != queues_.end();) {
    const auto& [batches, jobs] = queue->second;
    const Feed& feed = jobs.empty() ? *batches.front().feed : *jobs.front().feed;
    const auto current = queue++;
    if (feed.pass()->stopped()) dropped.push_back(queues_.extract(current));
  }
  starved_ = false;
  wake_.notify_one();
}

void Scheduler::work() {
  serving = this;
  std::unique_lock lock(mutex_);
  while (true) {
    if (auto next = take()) {
      const bool more = has_work();
      lock.unlock();
      // Each worker that finds more to do wakes two, so all are running after a few steps.
      for (int i = 0; more && i < 2; ++i) wake_.notify_one();
      run(std::move(*next));
      lock.lock();
    } else if (stopping_) {
      return;
    } else {
      wake_.wait(lock);
    }
  }
}

bool Scheduler::can_plan(const Queue& queue) const {
  if (queue.jobs.empty() || queue.batches.size() >= kMostWaiting) return false;
  const Job& job = queue.jobs.front();
  return !job.opens || open_ == 0 || open_ + job.slice <= most_open_;
}

bool Scheduler::has_work() const {
  return !tasks_.empty() || (!starved_ && !draining_.empty()) ||
         std::ranges::any_of(queues_, [this](const auto& entry) {
           return (!starved_ && !entry.second.batches.empty()) || can_plan(entry.second);
         });
}

std::optional<Scheduler::Work> Scheduler::take() {
  if (!tasks_.empty()) return pop_front(tasks_);
  if (!starved_ && !draining_.empty()) return pop_front(draining_);
  for (auto queue = queues_.begin(); queue != queues_.end(); ++queue) {
    if ((!starved_ && !queue->second.batches.empty()) || can_plan(queue->second)) {
      return take_from(queue);
    }
  }
  return std::nullopt;
}

Scheduler::Work Scheduler::take_from(Queues::iterator queue) {
  auto& [batches, jobs] = queue->second;
  Work next;
  // `starved_` changes only under the lock, so this agrees with the caller's test.
  if (!starved_ && !batches.empty()) {
    next = pop_front(batches);
  } else {
    Job slice = jobs.front();
    slice.last = jobs.front().first = std::min(slice.last, slice.first + slice.slice);
    if (jobs.front().first == jobs.front().last) jobs.pop_front();
    if (slice.opens) open_ += slice.last - slice.first;
    next = std::move(slice);
  }
  if (batches.empty() && jobs.empty()) queues_.erase(queue);
  return next;
}

void Scheduler::run(Work work) {
  if (const auto* task = std::get_if<std::function<void()>>(&work)) {
    (*task)();
    return;
  }
  auto* batch = std::get_if<Batch>(&work);
  const auto pass = (batch != nullptr ? batch->feed : std::get<Job>(work).feed)->pass();
  try {
    if (batch == nullptr) {
      plan(std::get<Job>(work));
    } else if (!pass->stopped()) {
      admit(std::move(*batch));
    }
  } catch (...) {
    pass->request->fail(current_error());
  }
  if (pass->stopped()) purge();
}

void Scheduler::plan(const Job& job) {
  std::shared_ptr<void> permit;
  if (job.opens) {
    permit.reset(this, [count = job.last - job.first](Scheduler* s) { s->close_objects(count); });
  }
  if (!job.feed->pass()->stopped()) (*job.visit)(job.feed, job.first, job.last, permit);
}

void Scheduler::close_objects(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  open_ -= count;
  if (has_work()) wake_worker();
}

void Scheduler::admit(Batch batch) {
  const std::uint64_t frees = frees_;
  if (auto room = batch.pass().backend->reserve(batch)) {
    fetch(std::move(batch), std::move(*room));
    return;
  }
  const std::scoped_lock lock(mutex_);
  (batch.drains ? draining_ : queues_[batch.pass().id].batches).push_front(std::move(batch));
  // In this order, a concurrent `memory_freed` is seen here or sees the flag.
  starved_ = true;
  if (frees_ != frees) starved_ = false;
}

void Scheduler::fetch(Batch batch, Room room) {
  const auto state = std::make_shared<Fetching>(std::move(batch), std::move(room));
  state->reads.reserve(state->batch.ranges.size());
  for (const auto& [stored, input] : state->batch.ranges) {
    state->reads.push_back({.range = stored, .into = state->room.input.data() + input});
  }
  const auto arrived = [this, state] {
    if (--state->pending == 0) dispatch([state] { consume(*state); });
  };
  const auto& fetches = state->batch.fetches;
  state->pending = fetches.size() + 1;
  for (std::size_t i = 0; i < fetches.size(); ++i) {
    const auto& [object, leaf, first] = fetches[i];
    const auto last = i + 1 < fetches.size() ? fetches[i + 1].first_range : state->reads.size();
    const auto reads = std::span(state->reads).subspan(first, last - first);
    if (object->stored()) {
      for (const RangeRead& read : reads) stats_.bytes_read += read.range.size;
    }
    object->read(reads, blocking_,
                 [arrived, leaf, &pass = state->batch.pass()](const std::optional<Error>& error) {
                   if (error) pass.request->fail(error->at(leaf->array->store->locate(leaf->key)));
                   arrived();
                 });
  }
  arrived();
}

}  // namespace zj
