// Every batch gets its route here: from `choose_routes` at first, and from `Requeue` after that.
#pragma once

#include <vector>

#include "read/backend.hpp"

namespace zj {

/// Splits the units of a leaf by where they are cached, and gives each stretch a side and a source.
/// The read has about `leaves` leaves like this one.
std::vector<Stretch> choose_routes(const Attempt& attempt, const Leaf& leaf, const Units& units,
                                   const Object& object, double leaves);

/// Sends units of a fetched batch back to the queue. They go to the backend's last source, which
/// declines nothing.
class Requeue {
 public:
  /// `drains` is as `Batch::drains`, for the new batches.
  Requeue(const Batch& batch, WorkQueue& work_queue, bool drains = false);

  /// Has an item fetched again.
  void add(const Batch::Item& item, Side side);
  /// Has the item's place taken by `units` of another object.
  void add(const Batch::Item& item, const std::shared_ptr<Object>& object, const Units& units,
           Side side) {
    add(item, object, nullptr, units, side);
  }
  /// Must follow the last `add`.
  void flush() { batcher_.flush(); }

 private:
  void add(const Batch::Item& item, const std::shared_ptr<Object>& object, const CachedRun* run,
           const Units& units, Side side);

  const Batch& batch_;
  Batcher batcher_;
};

}  // namespace zj
