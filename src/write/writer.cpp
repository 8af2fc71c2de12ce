#include "write/writer.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <ranges>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "plan/bounds.hpp"
#include "runtime/process_writes.hpp"
#include "runtime/tuning.hpp"
#include "write/object_write.hpp"

namespace zj {
namespace {

/// Counts the stored objects that one thread holds open, and their descriptors unless the store
/// has high latency. It waits for two descriptors: one for a draft and one for the first object.
class OpenObjects {
 public:
  OpenObjects(DescriptorQuota& quota, std::size_t most, bool high_latency)
      : quota_(quota), most_(most), high_latency_(high_latency) {
    if (!high_latency) first_ = quota.wait_for(2);
  }

  /// Whether another may be opened before these are closed.
  [[nodiscard]] bool make_room() {
    if (count_ == most_) return false;
    return high_latency_ || count_ <= further_.size() ||
           further_.emplace_back(quota_.take(0, 1)).count() > 0;
  }
  void add() { ++count_; }
  void clear() {
    count_ = 0;
    further_.clear();
  }

 private:
  DescriptorQuota& quota_;
  std::size_t most_;
  bool high_latency_;
  std::size_t count_ = 0;
  DescriptorQuota::Lease first_;
  std::vector<DescriptorQuota::Lease> further_;
};

}  // namespace

struct Writer::Job {
  Job(Assignment given, WriteCheck::Shared& checks, ThreadPool& blocking)
      : assignment(std::move(given)),
        chunks(assignment.array->metadata->grid.axes,
               Shape(assignment.array->metadata->shape.size()), selections()),
        place_hash(std::hash<std::string>()(assignment.array->place)),
        bounds(Bounds::of(selections()).widened(assignment.array->metadata->grid)),
        check(*assignment.request, checks, blocking) {}

  [[nodiscard]] std::span<const Selection> selections() const {
    return assignment.request->bound().entries().front().selections;
  }

  Assignment assignment;
  ChunkList chunks;
  /// Two arrays with one hash only wait for each other needlessly.
  std::size_t place_hash;
  /// Of the chunks that it touches.
  Bounds bounds;
  WriteCheck check;
  std::optional<ListedWrite> listed;
  WriteRoute route;
  std::size_t slice = 1;
  std::uint64_t size = 0;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> runners = 0;

  // Under the writer's lock:
  std::uint64_t id = 0;
  /// The earlier writes that it waits for, and the later ones that wait for it.
  std::size_t blockers = 0;
  std::vector<std::shared_ptr<Job>> blocked;
};

Writer::Writer(const WriterOptions& options, Engine& engine, Stats& stats)
    : options_(options),
      stats_(stats),
      most_open_(std::max<std::size_t>(1, descriptors_.share() / options.threads)),
      blocking_(options.threads),
      waiting_(Tuning::kWaitingThreads),
      groups_(options, engine, workers_, stats),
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
  const auto job = std::make_shared<Job>(std::move(given), checks_, blocking_);
  if (awaited) request->set_awaited();
  Assignment& assignment = job->assignment;
  const bool on_device = assignment.source.on_device;
  if (on_device) {
    assignment.gate = options_.device->mark(assignment.source.data, assignment.source.stream);
  }
  const double leaves =
      static_cast<double>(job->chunks.size()) * static_cast<double>(assignment.leaf_size);
  job->route = groups_.route(assignment, std::max(leaves, static_cast<double>(request->size())));
  job->slice = std::clamp<std::size_t>(job->route.slice_size / assignment.object_size, 1,
                                       Tuning::kMostObjectsPerSlice);
  const std::uint64_t budget =
      on_device ? options_.budget.limits.device : options_.budget.limits.host;
  // What the caller holds for it. Strings may be of any length, so they count as too much.
  const std::uint64_t held =
      checked_product(view->shape, assignment.source.item_size).value_or(INT64_MAX);
  job->size = view->data_type.variable_length() ? budget + 1 : std::min(held, budget + 1);

  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return pending_bytes_ <= budget && pending_.size() < Tuning::kMostPendingWrites;
  };
  while (!on_end_.wait_for(lock, kInterruptInterval, has_room)) {
    lock.unlock();
    check_interrupt();
    lock.lock();
  }
  if (closed_) fail(ErrorCode::invalid_argument, "the context is closed");
  job->id = next_id_++;
  job->listed.emplace(assignment.array->place, request);
  for (const auto& [id, earlier] : pending_ | std::views::reverse) {
    if (earlier->place_hash != job->place_hash || !earlier->bounds.overlaps(job->bounds)) continue;
    earlier->blocked.push_back(job);
    ++job->blockers;
    if (earlier->bounds.contains(job->bounds)) break;  // `earlier` waits for the older ones
  }
  pending_.emplace(job->id, job);
  pending_bytes_ += job->size;
  const bool ready = job->blockers == 0;
  lock.unlock();
  if (ready) start(job);
  return request;
}

// NOLINTBEGIN(misc-no-recursion): only if threads cannot be started

void Writer::start(const std::shared_ptr<Job>& job) noexcept {
  std::size_t runners = std::min(options_.threads, ceil_div(job->chunks.size(), job->slice));
  job->runners = runners;
  try {
    for (; runners > 0; --runners) workers_.post([this, job] { run_slice(job); });
  } catch (...) {
    job->assignment.request->fail(current_error());
    if (job->runners.fetch_sub(runners) == runners) finish(*job);
  }
}

void Writer::run_slice(const std::shared_ptr<Job>& job) noexcept {
  Request& request = *job->assignment.request;
  try {
    if (!request.failed()) job->check.renew();
    const std::size_t first = job->next.fetch_add(job->slice);
    if (first < job->chunks.size() && !request.failed()) {
      std::vector<std::size_t> indices(std::min(job->slice, job->chunks.size() - first));
      std::iota(indices.begin(), indices.end(), first);
      while (!indices.empty()) indices = write_objects(*job, indices);
      // Back to the end of the queue, so that a small write need not wait for a large one.
      if (job->next < job->chunks.size()) {
        workers_.post([this, job] { run_slice(job); });
        return;
      }
    }
  } catch (...) {
    request.fail(current_error());
  }
  if (--job->runners == 0) finish(*job);
}

void Writer::finish(Job& job) noexcept {
  const std::shared_ptr<Request> request = job.assignment.request;
  job.check.wait();
  job.assignment.gate.reset();
  std::vector<std::shared_ptr<Job>> ready;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& later : std::exchange(job.blocked, {})) {
      if (--later->blockers == 0) ready.push_back(std::move(later));
    }
    request->end();
    while (!failed_.empty() && !failed_.back()->unreported()) failed_.pop_back();
    if (request->unreported()) failed_.push_back(request);
    job.listed.reset();
    pending_bytes_ -= job.size;
    pending_.erase(job.id);
    on_end_.notify_all();
  }
  for (const auto& later : ready) start(later);
}

// NOLINTEND(misc-no-recursion)

std::vector<std::size_t> Writer::write_objects(Job& job, std::span<const std::size_t> indices) {
  const Assignment& assignment = job.assignment;
  const bool high_latency = assignment.array->store->costs().high_latency;
  OpenObjects open(descriptors_, most_open_, high_latency);

  std::vector<std::optional<ObjectWrite>> objects(indices.size());
  const auto object_at = [&](std::size_t i) -> ObjectWrite& {
    auto& object = objects[i];
    if (object) return *object;
    return object.emplace(assignment, job.chunks.at(indices[i]), job.check, options_.io, blocking_,
                          stats_);
  };
  // The round trips to a high-latency store overlap, at the start and at the end. Other objects may
  // hold descriptors, so they are opened and concluded a group at a time.
  if (high_latency) for_each_index(waiting_, Tuning::kWaitingThreads, objects.size(), object_at);

  LeafGroup group;
  std::size_t concluded = 0;
  // It ends the last leaf of each object before `next`.
  const auto write_group = [&](std::size_t next) {
    if (!group.leaves.empty()) groups_.write(assignment, job.route, group);
    for (; !high_latency && concluded < next; ++concluded) objects[concluded]->conclude();
    group = {};
    open.clear();
  };
  for (std::size_t k = 0; k < objects.size(); ++k) {
    if (!open.make_room()) write_group(k);
    ObjectWrite& object = object_at(k);
    if (assignment.source.erases && !object.touches_stored()) {
      object.leave();
      continue;
    }
    for (std::size_t i = 0; i < object.leaf_count(); ++i) {
      if (assignment.request->failed()) return {};
      LeafWrite leaf = object.leaf(i);
      if (group.size + leaf.size > job.route.group_size ||
          group.leaves.size() == Tuning::kMostLeavesPerGroup) {
        write_group(k);
      }
      group.add(std::move(leaf));
    }
    if (object.merges()) open.add();
  }
  write_group(objects.size());
  if (high_latency) {
    for_each_index(waiting_, Tuning::kWaitingThreads, objects.size(),
                   [&](std::size_t i) { objects[i]->conclude(); });
  }

  std::vector<std::size_t> again;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (objects[i]->overtaken()) again.push_back(indices[i]);
  }
  return again;
}

std::vector<std::shared_ptr<Request>> Writer::pending_into(const BoundView& read) {
  std::unique_lock lock(mutex_);
  if (pending_.empty()) return {};
  std::unordered_map<std::size_t, std::vector<std::shared_ptr<const Job>>> by_place;
  for (const auto& [id, job] : pending_) by_place[job->place_hash].push_back(job);
  lock.unlock();

  std::vector<std::shared_ptr<Request>> found;
  for (const auto& [array, constant, selections] : read.entries()) {
    if (array == nullptr) continue;
    const auto jobs = by_place.find(std::hash<std::string>()(array->place));
    if (jobs == by_place.end()) continue;
    for (const Selection& selection : selections) {
      const Bounds wanted = Bounds::of({&selection, 1});
      std::erase_if(jobs->second, [&](const auto& job) {
        const bool touches = job->bounds.overlaps(wanted);
        if (touches) found.push_back(job->assignment.request);
        return touches;
      });
    }
  }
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
