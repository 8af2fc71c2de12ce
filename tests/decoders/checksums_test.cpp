// The kernels' checksums on the host, judged by zlib and libzstd.

#include <gtest/gtest.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "samples.hpp"

namespace zj::test {
namespace {

std::uint32_t reference_digest(DigestKind checksum, ConstBytes values) {
  if (checksum == DigestKind::adler32) return adler32_z(1, values.data(), values.size());
  if (checksum == DigestKind::crc32) return crc32_z(0, values.data(), values.size());
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> state(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(state.get(), ZSTD_c_checksumFlag, 1);
  Data frame(ZSTD_compressBound(values.size()));
  const std::size_t size =
      ZSTD_compress2(state.get(), frame.data(), frame.size(), values.data(), values.size());
  return load_le<std::uint32_t>(&frame[size - 4]);
}

class Checksum : public testing::TestWithParam<DigestKind> {
 protected:
  /// Checks the values twice in one table, with the right digest and with a wrong one.
  void expect_judged(Bytes values, std::size_t spare = 0) {
    const std::uint32_t right = reference_digest(GetParam(), values);
    HostTable table;
    std::vector<Check> checks;
    for (const std::uint32_t digest : {right, right ^ (1U << (random() % 32))}) {
      const std::uint32_t parts = Check::parts_of(GetParam(), values.size() + spare);
      for (std::uint32_t part = 0; part < parts; ++part) {
        checks.push_back({.stream = table.outputs.size(),
                          .digest = digest,
                          .checksum = GetParam(),
                          .part = part,
                          .parts = parts});
      }
      table.add({}, values);
      table.capacities.back() += spare;
      table.decoded_sizes.back() = values.size();
      table.statuses.back() = 0;
    }
    decode::check_on_host(table.view(), checks);
    EXPECT_EQ(table.statuses, (std::vector{0, kBadChecksum})) << values.size() << " bytes";
  }

  Data noise(std::size_t size) {
    Data values(size);
    std::ranges::generate(values, std::ref(random));
    return values;
  }

  std::mt19937 random{5};
};

TEST_P(Checksum, JudgesShortStreamsAtEveryAlignment) {
  for (std::size_t size = 0; size <= 72; ++size) {
    for (std::size_t skew = 1; skew <= 16; ++skew) {
      Data values = noise(skew + size);
      expect_judged(Bytes(values).last(size));
    }
  }
}

TEST_P(Checksum, JudgesSizesEitherSideOfRowsBatchesAndParts) {
  for (const std::size_t edge : {4096U, 7168U, 14336U, 65521U, Check::kPart, 2 * Check::kPart}) {
    Data values = noise(edge + 32);
    for (const std::size_t size : {edge - 5, edge - 3, edge - 1, edge, edge + 1, edge + 16}) {
      expect_judged(Bytes(values).last(size));
      expect_judged(Bytes(values).subspan(random() % 16, size), random() % (4 * edge));
    }
  }
}

TEST_P(Checksum, JudgesTheLargestSumsAndMorePartsThanThreads) {
  Data values((2 * Check::kPart) - 1, 0xFF);
  expect_judged(values);
  const Data period = noise(1009);
  while (values.size() < 259 * std::size_t{Check::kPart}) {
    values.insert(values.end(), period.begin(), period.end());
  }
  expect_judged(values);
}

INSTANTIATE_TEST_SUITE_P(Kinds, Checksum,
                         testing::Values(DigestKind::adler32, DigestKind::crc32,
                                         DigestKind::xxh64));

}  // namespace
}  // namespace zj::test
