#include "write/writer.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "write/object_write.hpp"
#include "write/parallel.hpp"

namespace zj {
namespace {

/// Each new write is compared with all that are pending.
constexpr std::size_t kMostPending = 1024;
constexpr std::size_t kMostObjectsPerSlice = 1024;
constexpr std::size_t kMostLeavesPerGroup = 16384;
constexpr std::size_t kWaitingThreads = 64;

std::string location_of(const Array& array) { return array.store->locate(array.prefix); }

/// Counts the stored objects that one thread holds open, and their descriptors unless they are
/// `distant`. It waits for those of a draft and of the first object.
class OpenObjects {
 public:
  OpenObjects(DescriptorQuota& quota, std::size_t most, bool distant)
      : quota_(quota), most_(most), distant_(distant) {
    if (!distant) first_ = quota.wait_for(2);
  }

  /// Whether another may be opened before these are closed.
  [[nodiscard]] bool make_room() {
    if (count_ == most_) return false;
    return distant_ || count_ <= further_.size() ||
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
  bool distant_;
  std::size_t count_ = 0;
  DescriptorQuota::Lease first_;
  std::vector<DescriptorQuota::Lease> further_;
};

}  // namespace

struct Writer::Job {
  /// The first and the last index, in each dimension, of the chunks that a part touches.
  struct Box {
    Shape first;
    Shape last;

    explicit Box(const Part& part) {
      const auto& grid = part.array->metadata->grid.axes;
      for (std::size_t d = 0; d < grid.size(); ++d) {
        const auto [least, most] = std::ranges::minmax(indices_of(part, d));
        first.push_back(grid[d].chunk_of(least));
        last.push_back(grid[d].chunk_of(most));
      }
    }

    [[nodiscard]] bool overlaps(const Box& other) const {
      for (std::size_t d = 0; d < std::min(first.size(), other.first.size()); ++d) {
        if (last[d] < other.first[d] || other.last[d] < first[d]) return false;
      }
      return true;
    }

   private:
    static Shape indices_of(const Part& part, std::size_t d) {
      if (part.points) return part.points->coordinates[d];
      const Selector& selector = part.selectors[d];
      return selector.list ? *selector.list
                           : Shape{selector.at(0), selector.at(selector.count - 1)};
    }
  };

  Job(Assignment given, const Part& part)
      : assignment(std::move(given)),
        chunks(assignment.array->metadata->grid.axes, Shape(part.array->metadata->shape.size()),
               assignment.request->bound().entries().front().selections),
        location(location_of(*part.array)),
        box(part) {}

  Assignment assignment;
  ChunkList chunks;
  std::string location;
  Box box;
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
      waiting_(kWaitingThreads),
      groups_(options, engine, workers_, stats),
      workers_(options.threads) {}

std::shared_ptr<Request> Writer::submit(const std::shared_ptr<const View>& view, Source source) {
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
  const auto job = std::make_shared<Job>(std::move(given), view->parts.front());
  Assignment& assignment = job->assignment;
  const bool on_device = assignment.source.on_device;
  if (on_device) {
    assignment.gate = options_.device->mark(assignment.source.data, assignment.source.stream);
  }
  const double leaves =
      static_cast<double>(job->chunks.size()) * static_cast<double>(assignment.leaf_size);
  job->route = groups_.route(assignment, std::max(leaves, static_cast<double>(request->size())));
  job->slice = std::clamp<std::size_t>(job->route.slice_size / assignment.object_size, 1,
                                       kMostObjectsPerSlice);
  const std::uint64_t budget = on_device ? options_.device_memory : options_.host_memory;
  // What the caller holds for it. Strings may be of any length, so they count as too much.
  const std::uint64_t held =
      checked_product(view->shape, assignment.source.item_size).value_or(INT64_MAX);
  job->size = view->data_type.variable_length() ? budget + 1 : std::min(held, budget + 1);

  std::unique_lock lock(mutex_);
  on_end_.wait(lock, [&] { return pending_bytes_ <= budget && pending_.size() < kMostPending; });
  if (closed_) fail(ErrorCode::invalid_argument, "the context is closed");
  job->id = next_id_++;
  for (const auto& [id, earlier] : pending_) {
    if (earlier->location != job->location || !earlier->box.overlaps(job->box)) continue;
    earlier->blocked.push_back(job);
    ++job->blockers;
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
  job.assignment.gate.reset();
  std::vector<std::shared_ptr<Job>> ready;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& later : std::exchange(job.blocked, {})) {
      if (--later->blockers == 0) ready.push_back(std::move(later));
    }
    request->end();
    while (!failed_.empty() && !failed_.back()->unreported()) failed_.pop_back();
    if (request->failed()) failed_.push_back(request);
    pending_bytes_ -= job.size;
    pending_.erase(job.id);
    on_end_.notify_all();
  }
  for (const auto& later : ready) start(later);
}

// NOLINTEND(misc-no-recursion)

std::vector<std::size_t> Writer::write_objects(const Job& job,
                                               std::span<const std::size_t> indices) {
  const Assignment& assignment = job.assignment;
  const bool distant = assignment.array->store->costs().distant;
  OpenObjects open(descriptors_, most_open_, distant);

  std::vector<std::optional<ObjectWrite>> objects(indices.size());
  const auto object_at = [&](std::size_t i) -> ObjectWrite& {
    auto& object = objects[i];
    if (object) return *object;
    return object.emplace(assignment, job.chunks.at(indices[i]), options_.io, blocking_, stats_);
  };
  // The round trips to a distant store overlap, at the start and at the end. Other objects may hold
  // descriptors, so they are opened and concluded a group at a time.
  if (distant) for_each_index(waiting_, kWaitingThreads, objects.size(), object_at);

  LeafGroup group;
  std::size_t concluded = 0;
  // It ends the last leaf of each object before `next`.
  const auto write_group = [&](std::size_t next) {
    if (!group.leaves.empty()) groups_.write(assignment, job.route, group);
    for (; !distant && concluded < next; ++concluded) objects[concluded]->conclude();
    group = {};
    open.clear();
  };
  for (std::size_t k = 0; k < objects.size(); ++k) {
    if (!open.make_room()) write_group(k);
    ObjectWrite& object = object_at(k);
    if (assignment.source.erases && !object.merges()) {
      object.erase();
      continue;
    }
    for (std::size_t i = 0; i < object.leaf_count(); ++i) {
      if (assignment.request->failed()) return {};
      LeafWrite leaf = object.leaf(i);
      if (group.size + leaf.size > job.route.group_size ||
          group.leaves.size() == kMostLeavesPerGroup) {
        write_group(k);
      }
      group.add(std::move(leaf));
    }
    if (object.merges()) open.add();
  }
  write_group(objects.size());
  if (distant) {
    for_each_index(waiting_, kWaitingThreads, objects.size(),
                   [&](std::size_t i) { objects[i]->conclude(); });
  }

  std::vector<std::size_t> again;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (objects[i]->overtaken()) again.push_back(indices[i]);
  }
  return again;
}

void Writer::wait(const Array* array) {
  const std::string location = array != nullptr ? location_of(*array) : "";
  std::unique_lock lock(mutex_);
  const std::uint64_t next = next_id_;
  on_end_.wait(lock, [&] {
    return std::ranges::none_of(pending_, [&](const auto& entry) {
      return entry.first < next && (array == nullptr || entry.second->location == location);
    });
  });
}

void Writer::report_failures() {
  std::unique_lock lock(mutex_);
  auto failed = std::exchange(failed_, {});
  lock.unlock();
  std::erase_if(failed, [](const auto& request) { return !request->unreported(); });
  if (failed.empty()) return;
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

}  // namespace zj
