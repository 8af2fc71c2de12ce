// With few cores, copying out of the page cache is slower than the bus. This source maps a stretch
// of a cached file, pins it, and has the GPU copy it from where it lies. Pinning is serial in the
// driver and alone no faster than a few cores' copies, so one thread pins, and what it has no time
// for is declined, for the workers to copy.
//
// Pages stay pinned for one copy only. The host never touches a mapping, which would raise SIGBUS
// if the file had shrunk.

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "base/trace.hpp"
#include "gpu/device.hpp"
#include "plan/framing.hpp"
#include "read/source/source.hpp"
#include "runtime/tuning.hpp"

namespace zj {
namespace {

using PinClock = std::chrono::steady_clock;

/// Whether samples of the range are in the page cache. Asking about every page would cost a fifth
/// as much as pinning it.
bool seems_cached(int descriptor, ByteRange range) {
  for (std::uint64_t at = 0; at < range.size; at += Tuning::kBatchInput) {
    std::uint8_t byte = 0;
    const iovec vector{.iov_base = &byte, .iov_len = 1};
    const auto got =
        ::preadv2(descriptor, &vector, 1, static_cast<off_t>(range.end() - 1 - at), RWF_NOWAIT);
    if (got == 1) continue;
    // Only files in memory have seals. `fstatfs` would wait for a network file system's server.
    return got < 0 && errno == EOPNOTSUPP && ::fcntl(descriptor, F_GET_SEALS) >= 0;
  }
  return true;
}

/// Maps whole pages and faults them in, which the driver would do under its lock. Null on failure.
Allocation map_pages(int descriptor, ByteRange pages) {
  constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ, of Linux 5.14
  void* const address = ::mmap(nullptr, pages.size, PROT_READ, MAP_SHARED, descriptor,
                               static_cast<off_t>(pages.offset));
  if (address == MAP_FAILED) return nullptr;
  Allocation mapping(static_cast<std::uint8_t*>(address),
                     [pages](std::uint8_t* mapped) { ::munmap(mapped, pages.size); });
  // A child that inherited it would keep a deleted file's space.
  const bool ready = ::madvise(address, pages.size, MADV_DONTFORK) == 0 &&
                     ::madvise(address, pages.size, kPopulateRead) == 0;
  return ready ? std::move(mapping) : nullptr;
}

/// The size and the time of the last change. The size is -1 if they are unknown.
using FileState = std::tuple<off_t, time_t, long>;

FileState file_state(int descriptor) {
  struct stat info{};
  if (::fstat(descriptor, &info) != 0) return {-1, 0, 0};
  return {info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec};
}

/// Compares the time that pinning takes with a core's time to copy the same bytes, and calls for a
/// pause when it falls behind. Drivers, hypervisors and other processes all change its cost.
class PinningBalance {
 public:
  [[nodiscard]] bool paused() const { return PinClock::now() < resume_.load(); }

  void add(std::uint64_t size, PinClock::duration spent) {
    const std::chrono::duration<double> copying(static_cast<double>(size) / Tuning::kCoreCopyRate);
    const std::scoped_lock lock(mutex_);
    // One stall, as behind another thread's allocation, says little.
    const Seconds gain = std::max<Seconds>(copying - spent, -Tuning::kPinningSlack / 6);
    saved_ = std::min<Seconds>(saved_ + gain, Tuning::kPinningSlack);
    if (saved_ > -Tuning::kPinningSlack) return;
    saved_ = {};
    resume_ = PinClock::now() + Tuning::kPinningPause;
  }

 private:
  using Seconds = std::chrono::duration<double>;

  std::mutex mutex_;
  Seconds saved_{};
  std::atomic<PinClock::time_point> resume_{};
};

class MappedSource final : public Source {
 public:
  MappedSource(const SourceOptions& options, Stats& stats)
      : device_(*options.device),
        has_waiter_(options.has_waiter),
        stats_(stats),
        staging_(options.mapped_memory, device_memory(&device_), stats.gpu_memory, options.released,
                 kSector) {}

  [[nodiscard]] bool takes(const SourceQuery& query) const override {
    const Stretch& stretch = query.stretch;
    const OpenFile* file = query.object.as_file();
    // A host cache is filled only by bytes that the host sees. Reading ahead is in no hurry.
    if (stretch.route.side != Side::device || stretch.run || file == nullptr ||
        query.attempt.host_cache != nullptr || !has_waiter_() || balance_.paused()) {
      return false;
    }
    ByteRange whole{.offset = stretch.units.front().stored.offset};
    for (const Unit& unit : stretch.units) {
      if (unit.stored.offset != whole.end() || unit.stored.size > Tuning::kMappedBatch)
        return false;
      whole.size += unit.stored.size;
    }
    return whole.size >= Tuning::kMappedBatch / 2 &&
           static_cast<double>(whole.size) * query.leaves >= Tuning::kLeastMappedRead &&
           probe_for(query.leaf, stretch.units.front()) &&
           seems_cached(file->descriptor(), whole) && has_pinner(query.attempt);
  }

  void adjust(BatchLimits& limits) const override {
    limits.load *= Tuning::kMappedBatch / Tuning::kBatchInput;
    limits.input_size = Tuning::kMappedBatch;
    limits.sectors = true;
    limits.alone = true;
  }

  [[nodiscard]] Arena* staging() override { return &staging_; }

  void read(const SourceRead& read, ReadDone done) override {
    std::unique_lock lock(mutex_);
    if (next_ || read.ranges.size() != 1 || read.size < Tuning::kBatchInput) {
      lock.unlock();
      read.declined = true;
      done(std::nullopt);
      return;
    }
    next_ = std::make_shared<Transfer>(read.producer.attempt(),
                                       read.fetch.object->as_file()->descriptor(),
                                       read.ranges.front(), &read.declined, std::move(done));
    work(lock);
  }

 private:
  static constexpr std::uint64_t kNoAttempt = ~std::uint64_t{0};

  struct Transfer {
    /// So that the read ends only once the pages are released.
    std::shared_ptr<Attempt> attempt;
    int descriptor;
    RangeRead read;
    std::atomic<bool>* declined;
    ReadDone done;
    FileState file_before{};
    Allocation mapping{};
    Allocation pinned{};
    std::vector<std::shared_ptr<Fence>> copies{};
    bool whole = false;
    PinClock::duration spent{};
  };

  /// The first read to ask may well be the only one, so the second has it made. That read waits,
  /// since making it in the background slows all the reads that run meanwhile.
  bool has_pinner(const Attempt& attempt) const {
    std::uint64_t first = kNoAttempt;
    if (first_attempt_.compare_exchange_strong(first, attempt.id) || first == attempt.id) {
      return false;
    }
    std::call_once(asked_, [this] { std::ignore = error_of([this] { prepare(); }); });
    return pinner_ != nullptr;
  }

  /// The arena keeps the room for a batch, so no read fails for want of staging memory.
  void prepare() const {
    auto pinner = device_.make_pinner();
    if (pinner && staging_.try_acquire(Tuning::kMappedBatch + (2 * kSector))) {
      pinner_ = std::move(pinner);
    }
  }

  /// One thread pins and releases for all, since several would sleep on the driver's lock.
  /// Releasing comes first, so no more is pinned than the staging memory holds.
  void work(std::unique_lock<std::mutex>& lock) noexcept {
    if (std::exchange(working_, true)) return;
    while (next_ || !copied_.empty()) {
      const bool releases = !copied_.empty();
      std::shared_ptr<Transfer> transfer = std::move(releases ? copied_.back() : next_);
      if (releases) copied_.pop_back();
      lock.unlock();
      if (releases) {
        release(*transfer);
      } else {
        start(transfer);
      }
      transfer = nullptr;
      lock.lock();
    }
    working_ = false;
  }

  /// A failure leaves the batch to the last source, which reports what is wrong.
  void start(const std::shared_ptr<Transfer>& transfer) noexcept {
    const auto began = PinClock::now();
    const auto failure = error_of([&] { pin_and_upload(*transfer); });
    transfer->whole = !failure && transfer->pinned;
    transfer->spent = PinClock::now() - began;
    const auto end = [this, transfer] {
      finish(transfer);
      std::unique_lock lock(mutex_);
      work(lock);
    };
    if (error_of([&] { waiters_.post(end); })) finish(transfer);
  }

  void pin_and_upload(Transfer& transfer) {
    const TraceRange trace("pin");
    const auto [range, into] = transfer.read;
    const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
    const std::uint64_t skipped = range.offset % page;
    const ByteRange pages{.offset = range.offset - skipped,
                          .size = round_up(skipped + range.size, page)};
    transfer.file_before = file_state(transfer.descriptor);
    transfer.mapping = map_pages(transfer.descriptor, pages);
    if (transfer.mapping) transfer.pinned = pinner_->pin({transfer.mapping.get(), pages.size});
    if (!transfer.pinned) return;
    // In pieces, between which the workers' copies get their turn. None is short: the driver reads
    // the source of a short copy with the host.
    const std::uint64_t count = std::max<std::uint64_t>(1, range.size / (2 * Tuning::kBatchInput));
    transfer.copies.reserve(count);
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t first = range.size * i / count;
      const std::uint64_t size = (range.size * (i + 1) / count) - first;
      transfer.copies.push_back(
          device_.upload(into + first, transfer.pinned.get() + skipped + first, size));
    }
  }

  /// Waits for the copies, leaves the pages to `work`, and ends the fetch.
  void finish(const std::shared_ptr<Transfer>& transfer) noexcept {
    // This thread has a worker's policy, under which it would wait for a core whenever it woke.
    const sched_param priority{};
    if (policy_ == SCHED_OTHER) ::sched_setscheduler(0, SCHED_OTHER, &priority);
    for (const auto& copy : std::exchange(transfer->copies, {})) {
      if (error_of([&] { copy->sleep(); })) transfer->whole = false;
    }
    // Truncating a file or punching a hole in it writes zeros to pages that stay pinned.
    const ByteRange range = transfer->read.range;
    const FileState after = file_state(transfer->descriptor);
    if (transfer->whole && after == transfer->file_before &&
        std::cmp_greater_equal(std::get<0>(after), range.end())) {
      stats_.count_read(IoPath::posix, range.size);
      stats_.bytes_read_mapped += range.size;
      stats_.bytes_to_gpu += range.size;
    } else {
      *transfer->declined = true;
    }
    const ReadDone done = std::exchange(transfer->done, nullptr);
    {
      const std::scoped_lock lock(mutex_);
      copied_.push_back(transfer);
    }
    done(std::nullopt);
  }

  void release(Transfer& transfer) noexcept {
    const auto began = PinClock::now();
    transfer.pinned = nullptr;
    transfer.mapping = nullptr;
    balance_.add(transfer.whole ? transfer.read.range.size : 0,
                 transfer.spent + (PinClock::now() - began));
    transfer.attempt = nullptr;
  }

  Device& device_;
  std::function<bool()> has_waiter_;
  Stats& stats_;
  /// That of the thread that made the context.
  int policy_ = ::sched_getscheduler(0);
  mutable Arena staging_;
  PinningBalance balance_;

  mutable std::atomic<std::uint64_t> first_attempt_ = kNoAttempt;
  mutable std::once_flag asked_;
  mutable std::shared_ptr<Pinner> pinner_;

  std::mutex mutex_;
  /// With more than one waiting, a read ends with idle workers.
  std::shared_ptr<Transfer> next_;
  std::vector<std::shared_ptr<Transfer>> copied_;
  bool working_ = false;
  /// Last, so that they stop first.
  ThreadPool waiters_{Tuning::kMappedWaiters};
};

}  // namespace

std::unique_ptr<Source> make_mapped_source(const SourceOptions& options, Stats& stats) {
  return options.mapped_memory > 0 ? std::make_unique<MappedSource>(options, stats) : nullptr;
}

}  // namespace zj
