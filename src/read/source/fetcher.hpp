#pragma once

#include <functional>
#include <memory>
#include <span>

#include "runtime/stats.hpp"
#include "store/file/file_io.hpp"

namespace zj {

/// Reads a batch's ranges of local files in place of `Object::read`, and counts them. It fills
/// whole sectors, so the batch must have been laid out with the alignment `kSector`.
class Fetcher {
 public:
  virtual ~Fetcher() = default;
  /// As `Object::read`.
  virtual void read(const OpenFile& file, std::span<const RangeRead> reads, ThreadPool& blocking,
                    ReadDone done) = 0;
};

/// Calls `read` for each range on the pool, side by side, and then `done` with the first error.
/// Nothing reads ahead of such calls, so only their number fills the disk's queue.
void read_each(std::span<const RangeRead> reads, ThreadPool& blocking,
               std::function<void(const RangeRead&)> read, ReadDone done);

/// For an arena whose leases receive batches.
inline std::size_t lease_alignment(Io io) { return io == Io::direct ? kSector : Arena::kAlignment; }

/// Null unless `io` is `direct`. Where a file system has no O_DIRECT, it reads through the page
/// cache, and counts that as such.
std::shared_ptr<Fetcher> make_direct_fetcher(Io io, Stats& stats);

}  // namespace zj
