#include "runtime/arena.hpp"

#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/trace.hpp"

namespace zj {
namespace {

constexpr std::size_t kLeastSegment = 4 * kMiB;

/// Lets AddressSanitizer see the bounds of leases.
void set_usable([[maybe_unused]] Bytes bytes, [[maybe_unused]] bool usable) {
#ifdef __SANITIZE_ADDRESS__
  (usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(bytes.data(),
                                                                         bytes.size());
#endif
}

}  // namespace

Allocation allocate_pages(std::size_t size) {
  void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of host memory", size);
  }
  ::madvise(pages, size, MADV_HUGEPAGE);
  return {static_cast<std::uint8_t*>(pages), [size](std::uint8_t* at) {
            set_usable({at, size}, true);
            ::munmap(at, size);
          }};
}

void Gauge::add(std::uint64_t size) {
  const std::uint64_t held = held_ += size;
  for (auto peak = peak_.load(); peak < held && !peak_.compare_exchange_weak(peak, held);) {
  }
}

void Arena::Lease::shrink(std::size_t size) {
  if (arena_ == nullptr) return;
  size = round_up(std::max<std::size_t>(size, 1), arena_->alignment_);
  if (size >= bytes_.size()) return;
  arena_->release(bytes_.subspan(size), true);
  bytes_ = bytes_.first(size);
}

Arena::Arena(std::size_t budget, MemorySource source, Gauge& gauge, std::function<void()> released,
             std::size_t alignment)
    : alignment_(alignment),
      budget_(budget / alignment * alignment),
      source_(std::move(source)),
      gauge_(gauge),
      released_(std::move(released)) {}

std::optional<Arena::Lease> Arena::try_acquire(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  if (const auto bytes = find(size)) return Lease(this, *bytes);
  return std::nullopt;
}

std::optional<Arena::Lease> Arena::try_reuse(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  if (const auto bytes = find(size, false)) return Lease(this, *bytes);
  return std::nullopt;
}

Arena::Lease Arena::acquire(std::size_t size) {
  std::unique_lock lock(mutex_);
  for (;; freed_.wait(lock)) {
    if (const auto bytes = find(size)) return {this, *bytes};
  }
}

// First fit, so that a light load keeps reusing the same few cache-warm addresses.
std::optional<Bytes> Arena::find(std::size_t exact_size, bool may_grow) {
  const std::size_t size = round_up(std::max<std::size_t>(exact_size, 1), alignment_);
  while (true) {
    for (Segment& segment : segments_) {
      const auto hole =
          std::ranges::find_if(segment.free, [&](const auto& free) { return free.second >= size; });
      if (hole == segment.free.end()) continue;
      const std::size_t offset = hole->first;
      if (auto rest = segment.free.extract(hole); rest.mapped() > size) {
        rest.key() += size;
        rest.mapped() -= size;
        segment.free.insert(std::move(rest));
      }
      leased_ += size;
      const Bytes bytes(segment.memory.get() + offset, size);
      set_usable(bytes, false);
      set_usable(bytes.first(exact_size), true);
      return bytes;
    }
    if (!may_grow || !grow(size)) return std::nullopt;
  }
}

bool Arena::grow(std::size_t size) {
  std::size_t wanted =
      std::max({2 * size, kLeastSegment, std::min(3 * held_, source_.largest_step)});
  if (held_ + size > budget_) {
    if (leased_ > 0) return false;
    drop_segments();
    wanted = budget_;
  }
  wanted = std::max(size, std::min(wanted, budget_ - held_));
  const TraceRange trace("allocate");
  for (Allocation memory;; wanted = size) {
    try {
      memory = source_.allocate(wanted);
    } catch (const Error& error) {
      // The budget is only a limit: make do with what the system has.
      if (error.code() != ErrorCode::out_of_memory) throw;
      if (wanted > size) continue;
      if (leased_ > 0) return false;
      if (segments_.empty()) throw;
      drop_segments();
      continue;
    }
    segments_.push_back({.memory = std::move(memory), .size = wanted, .free = {{0, wanted}}});
    held_ += wanted;
    gauge_.add(wanted);
    return true;
  }
}

void Arena::drop_segments() {
  segments_.clear();
  gauge_.subtract(std::exchange(held_, 0));
}

void Arena::release(Bytes bytes, bool announce) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    Segment& segment = *std::ranges::find_if(segments_, [&](const Segment& candidate) {
      const std::less<> before;
      return !before(bytes.data(), candidate.memory.get()) &&
             before(bytes.data(), candidate.memory.get() + candidate.size);
    });
    set_usable(bytes, false);
    auto& free = segment.free;
    auto hole = free.emplace(bytes.data() - segment.memory.get(), bytes.size()).first;
    if (hole != free.begin() && std::prev(hole)->first + std::prev(hole)->second == hole->first) {
      std::prev(hole)->second += hole->second;
      hole = std::prev(free.erase(hole));
    }
    if (const auto next = std::next(hole);
        next != free.end() && hole->first + hole->second == next->first) {
      hole->second += next->second;
      free.erase(next);
    }
    leased_ -= bytes.size();
    if (held_ > budget_ && leased_ == 0) drop_segments();
  }
  freed_.notify_all();
  if (announce && released_) released_();
}

}  // namespace zj
