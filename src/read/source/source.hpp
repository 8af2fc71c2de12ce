// Where the stored bytes of a batch come from. To add a source, implement `Source` and give it a
// line in `make_sources`.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "read/chunk_cache.hpp"
#include "runtime/stats.hpp"
#include "store/file/file_io.hpp"

namespace zj {

class Device;

/// Units that need a source. Their side, `stretch.route.side`, has been chosen.
struct SourceQuery {
  const Attempt& attempt;
  const Leaf& leaf;
  const Object& object;
  const Stretch& stretch;
  /// About how many leaves like this one the whole read has.
  double leaves;
};

/// The ranges that a batch needs from one object. What it refers to lives until they are done.
struct SourceRead {
  const Attempt& attempt;
  const ProducerGuard& producer;
  const Batch::Fetch& fetch;
  std::span<const RangeRead> ranges;
  /// Their total size.
  std::uint64_t size;
  ThreadPool& blocking;
  /// A source sets it to give the batch up without an error. The last source then fetches it.
  std::atomic<bool>& declined;
};

/// A way to bring stored bytes to where they are decoded. Safe from many threads.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual bool takes(const SourceQuery& query) const = 0;
  /// Changes the backend's limits to suit its batches.
  virtual void adjust(BatchLimits& /*limits*/) const {}
  /// The device memory that it reads into. If null, it reads into the backend's host memory, which
  /// is the pinned ring for units that the device decodes.
  [[nodiscard]] virtual Arena* staging() { return nullptr; }
  /// Whether its bytes are in the device's cache, so that they need no buffer and no `read`.
  [[nodiscard]] virtual bool resident() const { return false; }
  /// As `Object::read`. It counts what it reads from a store in the statistics.
  virtual void read(const SourceRead& read, ReadDone done) = 0;
};

/// In order of preference. The last one takes any units, and reads them into host memory.
using Sources = std::vector<std::unique_ptr<Source>>;

struct SourceOptions {
  Io io = Io::posix;
  /// Null for destinations in host memory. It must outlive the sources.
  Device* device = nullptr;
  std::size_t staging_memory = 0;
  std::size_t mapped_memory = 0;
  /// Runs whenever staging memory is freed.
  std::function<void()> released;
  /// As `WorkQueue::has_waiter`.
  std::function<bool()> has_waiter;
};

Sources make_sources(const SourceOptions& options, Stats& stats);

/// Reads local files by cuFile into staging memory on the device, so that the host never sees the
/// bytes. Null where `options.io` rules cuFile out.
std::unique_ptr<Source> make_cufile_source(const SourceOptions& options, Stats& stats);

/// Calls `read` for each range on the pool, side by side, and then `done` with the first error.
/// Nothing reads ahead of such calls, so only their number fills the disk's queue.
void read_each(std::span<const RangeRead> reads, ThreadPool& blocking,
               const std::function<void(const RangeRead&)>& read, ReadDone done);

/// Has the device copy local files' pages from the page cache to its staging memory. Null without
/// `options.mapped_memory`.
std::unique_ptr<Source> make_mapped_source(const SourceOptions& options, Stats& stats);

/// For an arena whose leases receive batches.
inline std::size_t lease_alignment(Io io) { return io == Io::direct ? kSector : Arena::kAlignment; }

}  // namespace zj
