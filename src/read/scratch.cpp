#include "read/scratch.hpp"

#include <memory>
#include <utility>

#include "gpu/device.hpp"

namespace zj {

ScratchArena::ScratchArena(std::size_t budget, std::function<Allocation(std::size_t)> allocate,
                           Gauge& gauge)
    : allocate_(std::move(allocate)), gauge_(gauge), arena_(budget, allocate_, gauge) {}

Arena::Lease ScratchArena::take(std::size_t size) {
  if (auto lease = arena_.try_acquire(size)) return std::move(*lease);
  Allocation memory = allocate_(size);
  gauge_.add(size);
  const std::shared_ptr<std::uint8_t> owner(
      memory.release(), [this, size, free = memory.get_deleter()](std::uint8_t* data) {
        free(data);
        gauge_.subtract(size);
      });
  return {{owner.get(), size}, owner};
}

ReadScratch::ReadScratch(Device* gpu, const Budget& budget, Stats& stats)
    : host(budget.limits.host / 4, allocate_pages, stats.host_memory),
      pinned(
          budget.wave_tables, [gpu](std::size_t n) { return gpu->allocate_pinned(n); },
          stats.host_memory),
      device(
          budget.limits.device / 4, [gpu](std::size_t n) { return gpu->allocate(n); },
          stats.gpu_memory) {}

}  // namespace zj
