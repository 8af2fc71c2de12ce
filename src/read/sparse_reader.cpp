#include "read/sparse_reader.hpp"

#include <algorithm>
#include <utility>

#include "gpu/device.hpp"
#include "read/attempt.hpp"
#include "read/gpu/device_tables.hpp"
#include "read/sparse_plan.hpp"
#include "runtime/tuning.hpp"

namespace zj {

struct SparseRead {
  SparsePlan plan;
  bool on_device = false;
  Arena::Lease memory;
  /// Where the tables of a read on the device are made.
  Arena::Lease pinned;
};

SparseReader::SparseReader(Device* device, std::size_t threads, ReadScratch& scratch)
    : device_(device),
      threads_(threads),
      scratch_(scratch),
      tables_(device != nullptr ? std::make_unique<DeviceTables>(*device) : nullptr),
      pool_(std::max<std::size_t>(threads, Tuning::kWaveQueues)) {}

SparseReader::~SparseReader() = default;

std::shared_ptr<SparseRead> SparseReader::prepare(
    BoundView& bound, bool on_device, const std::shared_ptr<const CompressedRows>& compressed) {
  SparsePlan plan(bound, compressed);
  if (plan.findings_size() == 0) return nullptr;
  auto read = std::make_shared<SparseRead>(std::move(plan), on_device);
  read->memory = scratch_.beside(on_device).take(read->plan.memory_size());
  if (on_device) read->pinned = scratch_.pinned.take(read->plan.table_size());
  read->plan.bind(bound, read->memory.data());
  return read;
}

/// Held by each task of a last step. The step ends when they have all let go of it.
class SparseReader::Ending {
 public:
  Ending(const Attempt& attempt, std::function<void()> done)
      : attempt_(attempt), done_(std::move(done)) {}
  Ending(const Ending&) = delete;
  Ending& operator=(const Ending&) = delete;
  ~Ending() {
    const SparseRead& read = *attempt_.phase().sparse;
    try {
      if (!attempt_.request->failed()) {
        read.plan.conclude((read.on_device ? read.pinned : read.memory).data());
      }
    } catch (...) {
      attempt_.request->fail(current_error());
    }
    done_();
  }

 private:
  const Attempt& attempt_;
  std::function<void()> done_;
};

void SparseReader::finish(const Attempt& attempt, const std::function<void()>& done) noexcept {
  std::shared_ptr<Ending> ending;
  try {
    ending = std::make_shared<Ending>(attempt, done);
    pool_.post([this, &attempt, ending] {
      const auto run = [&] {
        attempt.phase().sparse->on_device ? run_on_device(attempt) : start_on_host(attempt, ending);
      };
      if (const auto error = error_of(run)) attempt.request->fail(*error);
    });
  } catch (...) {
    attempt.request->fail(current_error());
    if (!ending) done();
  }
}

void SparseReader::run_on_device(const Attempt& attempt) {
  const auto& [plan, on_device, memory, pinned] = *attempt.phase().sparse;
  tables_->forget_unused();
  const auto rows = plan.write_tables(
      pinned.data(), memory.data(), [this](const HeldValues& held) { return tables_->find(held); });
  std::unique_ptr<DeviceQueue> queue;
  if (const std::scoped_lock lock(mutex_); !idle_queues_.empty()) {
    queue = std::move(idle_queues_.back());
    idle_queues_.pop_back();
  }
  if (!queue) queue = device_->make_queue();
  const auto error = error_of([&] {
    queue->copy(memory.data(), pinned.data(), plan.table_size());
    if (const auto& gate = attempt.phase().gate) queue->follow(*gate);
    queue->place_sparse(rows);
    queue->copy(pinned.data(), memory.data(), plan.findings_size());
  });
  queue->wait();  // after an error too, since what was queued uses the memory
  if (error) throw Error(*error);
  const std::scoped_lock lock(mutex_);
  idle_queues_.push_back(std::move(queue));
}

void SparseReader::start_on_host(const Attempt& attempt, const std::shared_ptr<Ending>& ending) {
  constexpr std::size_t kLeastRows = 16;
  std::uint8_t* const memory = attempt.phase().sparse->memory.data();
  auto rest = attempt.phase().sparse->plan.write_tables(
      memory, memory, [](const HeldValues& held) { return held->data(); });
  const std::size_t share = std::max(kLeastRows, ceil_div(rest.size(), 4 * threads_));
  while (!rest.empty()) {
    const auto rows = rest.first(std::min(share, rest.size()));
    rest = rest.subspan(rows.size());
    pool_.post_heavy(threads_, [&attempt, ending, rows] {
      sparse::Claims claims;
      for (const SparseRow& row : rows) {
        if (attempt.request->failed()) return;
        place_sparse_row<1>(row, claims, [](auto work) { work(0); });
      }
    });
  }
}

}  // namespace zj
