#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <future>

#include "base/descriptors.hpp"

namespace zj {
namespace {

class Descriptors : public testing::Test {
 protected:
  void SetUp() override {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit usual{.rlim_cur = 1024, .rlim_max = before_.rlim_max};
    ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
  }
  void TearDown() override { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

TEST_F(Descriptors, ALoneUserGetsItsShareAndLeavesRoomForTheNext) {
  DescriptorQuota first;
  const auto all = first.take(0, 1000);
  EXPECT_EQ(all.count(), 256);
  EXPECT_EQ(first.room(), 0);
  EXPECT_GT(DescriptorQuota().room(), 32);
  EXPECT_EQ(DescriptorQuota(DescriptorQuota::Purpose::kept).room(), 64);
}

TEST_F(Descriptors, BusyUsersTendToEqualParts) {
  std::array<DescriptorQuota, 12> quotas;
  std::array<std::deque<DescriptorQuota::Lease>, 12> held;
  for (int round = 0; round < 300; ++round) {
    std::size_t total = 0;
    for (std::size_t i = 0; i < quotas.size(); ++i) {
      if (!held.at(i).empty()) held.at(i).pop_front();
      while (quotas.at(i).room() > 0) held.at(i).push_back(quotas.at(i).take(1, 1));
      total += held.at(i).size();
    }
    ASSERT_LE(total, 320);
  }
  for (const auto& leases : held) EXPECT_GE(leases.size(), 20);
}

TEST_F(Descriptors, AUserWaitsOnlyForItself) {
  DescriptorQuota stalled;
  const auto everything = stalled.take(1000, 1000);
  DescriptorQuota quota;
  auto first = quota.wait_for(2);
  auto second = std::async(std::launch::async, [&] { return quota.wait_for(2).count(); });
  EXPECT_EQ(second.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  first = {};
  EXPECT_EQ(second.get(), 2);
}

TEST_F(Descriptors, AForkedChildStartsWithNothingTaken) {
  DescriptorQuota parents;
  const auto all = parents.take(0, 1000);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(DescriptorQuota().room() == 256 ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace zj
