#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <thread>

#include "base/error.hpp"
#include "runtime/arena.hpp"

namespace zj::engine_arena_test {
namespace {

constexpr std::size_t kBudget = 16 * kMiB;

class EngineArena : public testing::Test {
 protected:
  Allocation allocate(std::size_t size) {
    if (held + size > available) fail(ErrorCode::out_of_memory, "no more");
    held += size;
    ++allocations;
    const auto pages = std::make_shared<Allocation>(allocate_pages(size));
    return {pages->get(), [this, pages, size](std::uint8_t*) { held -= size; }};
  }

  /// What the system has, and how much of that the arena holds.
  std::size_t available = SIZE_MAX;
  std::size_t held = 0;
  int allocations = 0;
  std::atomic<int> releases = 0;
  Gauge gauge;
  MemorySource source{.allocate = [this](std::size_t size) { return allocate(size); }};
  Arena arena{kBudget, source, gauge, [this] { ++releases; }};
};

TEST_F(EngineArena, LeasesAreAlignedAndNeverOverlap) {
  std::mt19937 random(1);
  struct Slot {
    std::optional<Arena::Lease> lease;
    std::size_t size = 0;
  };
  std::vector<Slot> slots(48);
  int refused = 0;
  for (int step = 0; step < 3000; ++step) {
    Slot& slot = slots[random() % slots.size()];
    slot.lease.reset();
    slot.size = 1 + (random() % (step % 2 == 0 ? 2 * kMiB : 600));
    slot.lease = arena.try_acquire(slot.size);
    if (!slot.lease) {
      ++refused;
      continue;
    }
    const auto start = reinterpret_cast<std::uintptr_t>(slot.lease->data());
    ASSERT_EQ(start % Arena::kAlignment, 0);
    for (const Slot& other : slots) {
      if (&other == &slot || !other.lease) continue;
      const auto other_start = reinterpret_cast<std::uintptr_t>(other.lease->data());
      ASSERT_TRUE(start + slot.size <= other_start || other_start + other.size <= start);
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LE(gauge.peak(), kBudget);
}

TEST_F(EngineArena, FreedNeighboursMergeWithoutAllocating) {
  ASSERT_TRUE(arena.try_acquire(kBudget));
  std::array order{0, 1, 2, 3};
  do {
    std::array<Arena::Lease, 4> quarters;
    for (auto& quarter : quarters) quarter = arena.try_acquire(kBudget / 4).value();
    EXPECT_FALSE(arena.try_acquire(0));
    for (const int i : order) quarters.at(i) = {};
    EXPECT_TRUE(arena.try_acquire(kBudget));
  } while (std::ranges::next_permutation(order).found);
  EXPECT_EQ(allocations, 1);
}

TEST_F(EngineArena, GrowsByNoMoreThanTheSourcesStep) {
  source.largest_step = 8 * kMiB;
  Arena stepping(256 * kMiB, source, gauge);
  std::vector<Arena::Lease> leases;
  while (auto lease = stepping.try_acquire(2 * kMiB)) {
    leases.push_back(std::move(*lease));
    ASSERT_LT(held, stepping.leased() + source.largest_step);
  }
  EXPECT_EQ(stepping.leased(), stepping.budget());
  leases.clear();
  EXPECT_TRUE(stepping.try_acquire(4 * source.largest_step));
}

TEST_F(EngineArena, SmallSegmentsGiveWayToARequestOfTheWholeBudget) {
  auto small = arena.try_acquire(1);
  EXPECT_LT(held, kBudget);
  EXPECT_FALSE(arena.try_acquire(kBudget));
  small.reset();
  EXPECT_TRUE(arena.try_acquire(kBudget));
  EXPECT_EQ(gauge.peak(), kBudget);
}

TEST_F(EngineArena, ARequestBeyondTheBudgetIsGrantedAloneAndNotKept) {
  auto lease = arena.try_acquire(1);
  EXPECT_FALSE(arena.try_acquire(2 * kBudget));
  lease.reset();
  lease = arena.try_acquire(2 * kBudget);
  ASSERT_TRUE(lease);
  EXPECT_FALSE(arena.try_acquire(1));
  lease.reset();
  EXPECT_EQ(held, 0);
  EXPECT_EQ(gauge.peak(), 2 * kBudget);
}

TEST_F(EngineArena, MakesDoWithWhatTheSystemHas) {
  available = 3 * kMiB;
  auto lease = arena.try_acquire(2 * kMiB);
  ASSERT_TRUE(lease);
  EXPECT_FALSE(arena.try_acquire(3 * kMiB));
  lease.reset();
  EXPECT_TRUE(arena.try_acquire(3 * kMiB));
  // With no lease to wait for, a refusal would leave the caller waiting for ever.
  EXPECT_THROW(arena.try_acquire(4 * kMiB).reset(), Error);
  EXPECT_TRUE(arena.try_acquire(kMiB));
}

TEST_F(EngineArena, AMovedLeaseEndsOnce) {
  {
    Arena::Lease first = arena.acquire(1);
    const Arena::Lease second = std::move(first);
    first = {};
    EXPECT_EQ(releases, 0);
  }
  EXPECT_EQ(releases, 1);
}

TEST_F(EngineArena, AcquireWaitsForARelease) {
  Arena::Lease all = arena.acquire(kBudget);
  std::atomic<bool> granted = false;
  std::jthread waiter([&] { granted = arena.acquire(1).data() != nullptr; });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_FALSE(granted);
  all = {};
  waiter.join();
  EXPECT_TRUE(granted);
}

}  // namespace
}  // namespace zj::engine_arena_test
