// Working memory that a read holds from its start, for sparse rows and for the tables of masks.
#pragma once

#include <cstddef>
#include <functional>

#include "runtime/arena.hpp"
#include "runtime/budget.hpp"
#include "runtime/stats.hpp"

namespace zj {

class Device;

/// Never waits: what its arena has no room for is allocated for that read alone. Safe from many
/// threads.
class ScratchArena {
 public:
  ScratchArena(std::size_t budget, MemorySource source, Gauge& gauge);

  [[nodiscard]] Arena::Lease take(std::size_t size);
  [[nodiscard]] std::size_t budget() const { return arena_.budget(); }

 private:
  std::function<Allocation(std::size_t)> allocate_;
  Gauge& gauge_;
  Arena arena_;
};

struct ReadScratch {
  /// `gpu` may be null. It and `stats` must outlive this.
  ReadScratch(Device* gpu, const Budget& budget, Stats& stats);

  /// In the same kind of memory as a read's destination.
  [[nodiscard]] ScratchArena& beside(bool on_device) { return on_device ? device : host; }

  ScratchArena host;
  ScratchArena pinned;
  ScratchArena device;
};

}  // namespace zj
