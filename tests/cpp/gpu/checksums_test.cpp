// The kernels' checksums, with their threads run one after another, against the codec libraries.
#include <gtest/gtest.h>
#include <libdeflate.h>
#include <zstd.h>

#include <array>

#include "gpu/kernels/decode/checksums.hpp"
#include "support/sample_bytes.hpp"

namespace zj::wave_checksums_test {
namespace {

using Data = std::vector<std::uint8_t>;

/// Every tail of an XXH64 stripe, and either side of the thread count and of Adler-32's modulus.
std::vector<Data> samples() {
  std::vector<Data> all;
  for (std::size_t size = 0; size <= 72; ++size) all.push_back(sample_bytes(size, 256));
  for (const std::size_t size : {255, 256, 257, 511, 513, 65520, 65521, 65522, 200'003}) {
    all.push_back(sample_bytes(size, 256));
  }
  all.emplace_back(1000, 0);
  // One thread's weighted sum passes 32 bits here.
  all.emplace_back(kMiB + 1, 0xFF);
  return all;
}

TEST(WaveChecksums, Adler32MatchesLibdeflate) {
  for (const Data& data : samples()) {
    AdlerSums sums{};
    for (std::uint32_t thread = 0; thread < kCheckThreads; ++thread) {
      const AdlerSums part = adler32_part(data.data(), data.size(), thread);
      sums.plain += part.plain;
      sums.weighted += part.weighted;
    }
    EXPECT_EQ(adler32_finish(sums, data.size()), libdeflate_adler32(1, data.data(), data.size()))
        << data.size();
  }
}

TEST(WaveChecksums, Crc32MatchesLibdeflate) {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t i = 0; i < table.size(); ++i) table.at(i) = crc32_table_entry(i);
  for (const Data& data : samples()) {
    std::uint32_t crc = 0;
    for (std::uint32_t thread = 0; thread < kCheckThreads; ++thread) {
      crc ^= crc32_part(data.data(), data.size(), table.data(), thread);
    }
    EXPECT_EQ(~crc, libdeflate_crc32(0, data.data(), data.size())) << data.size();
  }
}

TEST(WaveChecksums, Xxh64MatchesTheEndOfAZstdFrame) {
  ZSTD_CCtx* const context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  for (const Data& data : samples()) {
    Data frame(ZSTD_compressBound(data.size()));
    frame.resize(ZSTD_compress2(context, frame.data(), frame.size(), data.data(), data.size()));
    std::array<std::uint64_t, xxh64::kLanes> lanes{};
    for (std::uint32_t lane = 0; lane < lanes.size(); ++lane) {
      lanes.at(lane) = xxh64::start(lane);
      for (std::size_t at = 0; at + xxh64::kStripe <= data.size(); at += xxh64::kStripe) {
        lanes.at(lane) = xxh64::mix(lanes.at(lane), load_le<std::uint64_t>(&data[at + (8 * lane)]));
      }
    }
    EXPECT_EQ(xxh64::finish(lanes.data(), data.data(), data.size()),
              load_le<std::uint32_t>(&frame[frame.size() - 4]))
        << data.size();
  }
  ZSTD_freeCCtx(context);
}

}  // namespace
}  // namespace zj::wave_checksums_test
