#include "write/writer.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "runtime/process_writes.hpp"
#include "runtime/tuning.hpp"
#include "write/combined_write.hpp"

namespace zj {

/// A combined write in the queue. It waits only for jobs with lower ids, so none waits for itself.
struct Writer::Job : CombinedWrite {
  std::atomic<std::size_t> next_slice = 0;
  std::atomic<std::size_t> runners = 0;

  // Under the writer's lock:
  /// Of its writes. The first is also its own.
  std::vector<std::uint64_t> ids;
  /// Whether more writes may join it.
  bool open = true;
  bool lingers = true;
  /// The earlier jobs that it waits for, and the later ones that wait for it.
  std::size_t blockers = 0;
  Jobs blocked;
};

Writer::Writer(const WriterOptions& options, Engine& engine, Stats& stats)
    : options_(options),
      blocking_(options.threads),
      waiting_(Tuning::kWaitingThreads),
      groups_(options, engine, workers_, stats),
      slices_(options, groups_, blocking_, waiting_, stats),
      workers_(options.threads) {}

std::shared_ptr<Request> Writer::submit(const std::shared_ptr<const View>& view, WriteValues source,
                                        bool awaited) {
  if (view->parts.empty()) {
    auto nothing = std::make_shared<Request>(view, nullptr, source.strides, Direction::write);
    nothing->end();
    return nothing;
  }
  Assignment given(view, std::move(source));
  auto request = given.request;
  if (request->bound().entries().empty()) {
    request->end();
    return request;
  }
  if (awaited) {
    request->set_awaited();
  } else {
    request->on_asked = linger_.listener();
  }
  auto write = std::make_unique<PendingWrite>(std::move(given), checks_, blocking_);
  Assignment& assignment = write->assignment;
  const bool on_device = assignment.source.on_device;
  if (on_device) {
    assignment.gate = options_.device->mark(assignment.source.data, assignment.source.stream);
  }
  const std::uint64_t budget =
      on_device ? options_.budget.limits.device : options_.budget.limits.host;
  // Strings may be of any length, so they count as too much.
  const std::uint64_t held =
      checked_product(view->shape, assignment.source.item_size).value_or(INT64_MAX);
  write->held = view->data_type.variable_length() ? budget + 1 : std::min(held, budget + 1);

  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return pending_bytes_ <= budget && pending_.size() < Tuning::kMostPendingWrites;
  };
  if (!has_room()) linger_.hurry();
  while (!on_end_.wait_for(lock, kInterruptInterval, has_room)) {
    lock.unlock();
    check_interrupt();
    lock.lock();
  }
  if (closed_) fail(ErrorCode::invalid_argument, "the context is closed");
  // One half of the room is for writes that run, while the other half fills.
  const Jobs ready = enqueue(std::move(write), awaited, budget / 2);
  if (pending_bytes_ > budget / 2 || pending_.size() > Tuning::kMostPendingWrites / 2) {
    linger_.hurry();
  }
  lock.unlock();
  for (const auto& job : ready) start(job);
  return request;
}

Writer::Jobs Writer::jobs_before(const PendingWrite& write) const {
  Jobs jobs;
  for (const auto& [earlier, job] : pending_ | std::views::values | std::views::reverse) {
    if (earlier->place_hash != write.place_hash || !earlier->objects.overlaps(write.objects)) {
      continue;
    }
    if (jobs.empty() || jobs.back() != job) jobs.push_back(job);
    if (earlier->objects.contains(write.objects)) break;  // it comes after the older ones
  }
  std::ranges::sort(jobs, {}, [](const auto& job) { return job->ids.front(); });
  jobs.erase(std::ranges::unique(jobs).begin(), jobs.end());
  return jobs;
}

Writer::Jobs Writer::enqueue(std::unique_ptr<PendingWrite> write, bool awaited,
                             std::uint64_t most_held) {
  linger_.note_write();
  // It can join only the last of them, since it must not take effect before any.
  Jobs earlier = jobs_before(*write);
  const bool joins =
      !earlier.empty() && earlier.back()->open && earlier.back()->can_take(*write, most_held);
  const auto job = joins ? earlier.back() : std::make_shared<Job>();
  const bool at_once = awaited || (!joins && !write->is_partial());
  if (joins) {
    earlier.pop_back();
  } else if (!at_once) {
    linger_.delay([this, delayed = std::weak_ptr(job)] { resume(delayed.lock()); });
  }

  write->listed.emplace(write->assignment.array->place, write->assignment.request);
  job->add(std::move(write));
  const PendingWrite& added = *job->writes().back();
  job->ids.push_back(next_id_);
  pending_.emplace(next_id_++, Queued{.write = &added, .job = job});
  pending_bytes_ += added.held;

  Jobs ready;
  for (const auto& blocker : earlier) {
    blocker->blocked.push_back(job);
    ++job->blockers;
    stop_lingering(blocker, ready);
  }
  if (at_once || job->is_full()) stop_lingering(job, ready);
  return ready;
}

void Writer::stop_lingering(const std::shared_ptr<Job>& job, Jobs& ready) {
  if (std::exchange(job->lingers, false)) take_if_ready(job, ready);
}

void Writer::take_if_ready(const std::shared_ptr<Job>& job, Jobs& ready) {
  if (job->lingers || job->blockers > 0) return;
  job->open = false;
  ready.push_back(job);
}

void Writer::resume(const std::shared_ptr<Job>& job) noexcept {
  if (!job) return;
  Jobs ready;
  {
    const std::scoped_lock lock(mutex_);
    stop_lingering(job, ready);
  }
  if (!ready.empty()) start(job);
}

// NOLINTBEGIN(misc-no-recursion): only if jobs cannot be started

void Writer::start(const std::shared_ptr<Job>& job) noexcept {
  std::size_t runners = job->runners = 1;
  try {
    job->plan(groups_);
    job->runners = runners = std::min(options_.threads, job->slice_count());
    for (; runners > 0; --runners) workers_.post([this, job] { run_slice(job); });
  } catch (...) {
    job->fail(current_error());
    if (job->runners.fetch_sub(runners) == runners) finish(*job);
  }
}

void Writer::run_slice(const std::shared_ptr<Job>& job) noexcept {
  try {
    const std::size_t index = job->next_slice++;
    if (index < job->slice_count() && !job->failed()) {
      slices_.write(job->slice(index), job->route());
      // Back to the end of the queue, so that a small write need not wait for a large one.
      if (job->next_slice < job->slice_count()) {
        workers_.post([this, job] { run_slice(job); });
        return;
      }
    }
  } catch (...) {
    job->fail(current_error());
  }
  if (--job->runners == 0) finish(*job);
}

void Writer::finish(Job& job) noexcept {
  for (const auto& write : job.writes()) {
    write->check.wait();
    write->assignment.gate.reset();
  }
  Jobs ready;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& later : std::exchange(job.blocked, {})) {
      --later->blockers;
      take_if_ready(later, ready);
    }
    while (!failed_.empty() && !failed_.back()->unreported()) failed_.pop_back();
    for (const auto& write : job.writes()) {
      write->request().end();
      if (write->request().unreported()) failed_.push_back(write->assignment.request);
      write->listed.reset();
      pending_bytes_ -= write->held;
    }
    for (const std::uint64_t id : job.ids) pending_.erase(id);
    on_end_.notify_all();
  }
  for (const auto& later : ready) start(later);
}

// NOLINTEND(misc-no-recursion)

std::vector<std::shared_ptr<Request>> Writer::pending_into(const BoundView& read) {
  std::unique_lock lock(mutex_);
  if (pending_.empty()) return {};
  std::unordered_map<std::size_t, std::vector<Queued>> by_place;
  for (const auto& [id, queued] : pending_) by_place[queued.write->place_hash].push_back(queued);
  lock.unlock();

  std::vector<std::shared_ptr<Request>> found;
  Jobs awaited;
  for (const auto& [array, constant, selections] : read.entries()) {
    if (array == nullptr) continue;
    const auto writes = by_place.find(std::hash<std::string>()(array->place));
    if (writes == by_place.end()) continue;
    for (const Selection& selection : selections) {
      const Bounds wanted = Bounds::of({&selection, 1});
      std::erase_if(writes->second, [&](const Queued& queued) {
        if (!queued.write->objects.overlaps(wanted)) return false;
        found.push_back(queued.write->assignment.request);
        awaited.push_back(queued.job);
        return true;
      });
    }
  }
  if (awaited.empty()) return {};
  // Otherwise the read would wait for writes that come after it.
  const std::scoped_lock again(mutex_);
  for (const auto& job : awaited) job->open = false;
  return found;
}

void Writer::for_each_change(const Store& store, std::size_t count,
                             const std::function<void(std::size_t)>& task) {
  for_each_index(waiting_,
                 store.costs().high_latency ? Tuning::kWaitingThreads : options_.threads - 1, count,
                 task);
}

void Writer::wait() {
  std::unique_lock lock(mutex_);
  const std::uint64_t next = next_id_;
  linger_.hurry();
  on_end_.wait(lock, [&] { return pending_.empty() || pending_.begin()->first >= next; });
}

void Writer::report_failures() {
  std::unique_lock lock(mutex_);
  auto failed = std::exchange(failed_, {});
  lock.unlock();
  std::erase_if(failed, [](const auto& request) { return !request->unreported(); });
  if (failed.empty()) return;
  for (const auto& request : failed) request->set_awaited();
  try {
    failed.front()->result();
  } catch (const Error& error) {
    if (failed.size() == 1) throw;
    fail(error.code(), "{} (the first of {} writes that failed)", error.what(), failed.size());
  }
}

void Writer::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  wait();
}

void Writer::finish_unattended() noexcept {
  close();
  try {
    report_failures();
  } catch (...) {
    report_lost_write(current_error());
  }
}

void await_write(Request& request) {
  try {
    while (!request.wait(kInterruptInterval.count())) check_interrupt();
  } catch (...) {
    request.cancel();
    std::ignore = request.wait(-1);
    throw;
  }
  request.result();
}

}  // namespace zj
