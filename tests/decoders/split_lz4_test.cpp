// LZ4 blocks of several groups of windows, split on the host and judged by liblz4.

#include <gtest/gtest.h>

#include "crafting.hpp"
#include "samples.hpp"

namespace zj::test {
namespace {

/// The input that a group of windows covers.
constexpr std::size_t kGroup = 256 * kKiB;

class SplitLz4 : public testing::Test {
 protected:
  void put(const Data& literals, std::size_t match, std::size_t distance) {
    block.push_back((16 * std::min<std::size_t>(literals.size(), 15)) +
                    std::clamp<std::size_t>(match, 4, 19) - 4);
    extend(literals.size(), 15);
    append(block, literals);
    size += literals.size() + match;
    if (match == 0) return;
    append(block, distance, 2);
    extend(match, 19);
  }

  void extend(std::size_t length, std::size_t from) {
    if (length < from) return;
    block.insert(block.end(), (length - from) / 255, 255);
    block.push_back((length - from) % 255);
  }

  Decoded decode(std::size_t capacity) {
    return native_decode(DeviceCodec::lz4, block, capacity, random(), {.least_size = 1});
  }

  /// Ends the block, and begins the next.
  void expect_split() {
    put(noise(12, random), 0, 0);
    const Decoded decoded = decode(size);
    EXPECT_TRUE(decoded.split);
    EXPECT_TRUE(decoded.values == reference_decode(DeviceCodec::lz4, block, size).value());
    block.clear();
    size = 0;
  }

  std::mt19937 random{11};
  Data block;
  std::size_t size = 0;
};

TEST_F(SplitLz4, ReadsTokensWhoseWrongWalksNeverFallIntoStep) {
  // Each byte reads as a token of the true ones' length, which is 3 and then 4.
  put(noise(5000, random), 4, 1);
  while (block.size() < kGroup + 9000) put({}, 5, 0x0101);
  while (block.size() < (2 * kGroup) + 9000) put({0x10}, 4, 0x1010);
  expect_split();
}

TEST_F(SplitLz4, ReadsLiteralsAndMatchesWhoseLengthsFillWindows) {
  put(noise(2200000, random), 2200000, 777);
  put({}, 1044000, 1);
  put({1, 2, 3}, 9, 65535);
  expect_split();
}

TEST_F(SplitLz4, ReadsLongTokensThatEnterGroupsAnywhere) {
  while (block.size() < 5 * kGroup) {
    const Data literals = noise(1 + any_scale(100000, random), random);
    put(literals, 4 + any_scale(20000, random), 1 + (random() % literals.size() % 65535));
  }
  expect_split();
}

TEST_F(SplitLz4, ReadsLongTokensBehindBytesOf255ThatNoGuessFollows) {
  put(noise(70000, random), 4, 1);
  while (block.size() < 3 * kGroup) put(Data(8000 + (random() % 30000), 255), 4, 65535);
  expect_split();
}

TEST_F(SplitLz4, ReadsEveryKindOfTokenAcrossTheEndOfAWindow) {
  for (std::size_t lead = 4040; lead < 4085; ++lead) {
    for (const std::size_t literals : {0, 14, 15, 269, 270, 300}) {
      put(noise(lead, random), 4, 9);
      put(noise(literals, random), std::array{18, 19, 273, 274, 9000}.at(random() % 5), 100);
      expect_split();
    }
  }
}

TEST_F(SplitLz4, SplitsNoiseOnlyIfOneTeamWouldCopyItSlowly) {
  const decode::Splitting splitting = decode::splitting_of(DeviceCodec::lz4);
  for (const std::size_t length : {kMiB, 8 * kMiB}) {
    const std::size_t stored = reference_encode(DeviceCodec::lz4, 0, noise(length, random)).size();
    EXPECT_EQ(splitting.takes(length, stored), length > kMiB);
    EXPECT_TRUE(splitting.takes(length, length));
  }
}

TEST_F(SplitLz4, RefusesLengthsThatAddUpToMoreThan32Bits) {
  put({1}, 4, 1);
  for (int i = 0; i < 8; ++i) put({}, std::size_t{1} << 29U, 1);
  put(noise(12, random), 0, 0);
  EXPECT_EQ(decode(block.size()).status, decode::Status::too_long);
}

}  // namespace
}  // namespace zj::test
