#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <semaphore>

#include "base/thread_pool.hpp"

namespace zj {
namespace {

TEST(ThreadPoolTest, HeavyTasksTakeTurnsAndLetOthersPass) {
  constexpr std::size_t kTasks = 5 * ThreadPool::kMostHeavy;
  std::atomic<std::size_t> started = 0;
  std::counting_semaphore<> running(0);
  std::latch release(1);
  {
    ThreadPool pool(2 * ThreadPool::kMostHeavy);
    for (std::size_t i = 0; i < kTasks; ++i) {
      pool.post_heavy([&] {
        ++started;
        running.release();
        release.wait();
      });
    }
    for (std::size_t i = 0; i < ThreadPool::kMostHeavy; ++i) running.acquire();
    pool.post([&] { running.release(); });
    EXPECT_TRUE(running.try_acquire_for(std::chrono::seconds(30)));
    EXPECT_FALSE(running.try_acquire_for(std::chrono::milliseconds(20)));
    EXPECT_EQ(started, ThreadPool::kMostHeavy);
    release.count_down();
  }
  EXPECT_EQ(started, kTasks);
}

}  // namespace
}  // namespace zj
