#include "read/scratch.hpp"

#include <memory>
#include <utility>

#include "gpu/device.hpp"

namespace zj {

ScratchArena::ScratchArena(std::size_t budget, MemorySource source, Gauge& gauge)
    : allocate_(source.allocate), gauge_(gauge), arena_(budget, std::move(source), gauge) {}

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
    : host(budget.limits.host / 4, pageable_memory(), stats.host_memory),
      pinned(budget.wave_tables, pinned_memory(gpu), stats.host_memory),
      device(budget.limits.device / 4, device_memory(gpu), stats.gpu_memory) {}

}  // namespace zj
