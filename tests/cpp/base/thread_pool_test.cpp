#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <semaphore>

#include "base/thread_pool.hpp"

namespace zj {
namespace {

TEST(ThreadPoolTest, HeavyTasksTakeTurnsAndLetOthersPass) {
  constexpr std::size_t kMost = 8;
  constexpr std::size_t kTasks = 5 * kMost;
  std::atomic<std::size_t> started = 0;
  std::counting_semaphore<> running(0);
  std::latch release(1);
  {
    ThreadPool pool(2 * kMost);
    for (std::size_t i = 0; i < kTasks; ++i) {
      pool.post_heavy(kMost, [&] {
        ++started;
        running.release();
        release.wait();
      });
    }
    for (std::size_t i = 0; i < kMost; ++i) running.acquire();
    pool.post([&] { running.release(); });
    EXPECT_TRUE(running.try_acquire_for(std::chrono::seconds(30)));
    EXPECT_FALSE(running.try_acquire_for(std::chrono::milliseconds(20)));
    EXPECT_EQ(started, kMost);
    release.count_down();
  }
  EXPECT_EQ(started, kTasks);
}

TEST(ThreadPoolTest, ALowerLimitHoldsOnceTheRunningHeavyTasksEnd) {
  constexpr std::size_t kBefore = 4;
  std::counting_semaphore<> running(0);
  std::latch first(1);
  std::latch second(1);
  ThreadPool pool(2 * kBefore);
  const auto post = [&](std::size_t most, std::latch& release) {
    for (std::size_t i = 0; i < kBefore; ++i) {
      pool.post_heavy(most, [&] {
        running.release();
        release.wait();
      });
    }
  };
  post(kBefore, first);
  for (std::size_t i = 0; i < kBefore; ++i) running.acquire();
  post(1, second);
  first.count_down();
  running.acquire();
  EXPECT_FALSE(running.try_acquire_for(std::chrono::milliseconds(20)));
  second.count_down();
  for (std::size_t i = 1; i < kBefore; ++i) running.acquire();
}

}  // namespace
}  // namespace zj
