#include <zstd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <iterator>
#include <limits>

#include "support/array_fixture.hpp"
#include "support/http_server.hpp"

namespace zj::writer_test {
namespace {

using zarrjet::selector::index;
using zarrjet::selector::slice;

constexpr int kWidth = 256;

class Writes : public ArrayFixture {
 protected:
  /// By zstd itself.
  [[nodiscard]] Values stored(const std::string& key, std::size_t size) const {
    const std::string frame = file_text(root / key);
    Values values(size);
    EXPECT_EQ(ZSTD_decompress(values.data(), size * 4, frame.data(), frame.size()), size * 4);
    return values;
  }
};

TEST_P(Writes, RowsFromManyThreadsAndContextsAllReachOneChunk) {
  const auto array = zarrjet::create(
      root, R"({"shape": [24, 256], "chunks": [24, 256], "dtype": "<i4", "compressors": "zstd"})");
  const zarrjet::Context other = make_context();
  on_threads(4, [&](int thread) {
    for (int row = thread; row < 24; row += 4) {
      const Values values = counting(kWidth, row * kWidth);
      (thread < 2 ? context : other).write(array.select({index(row)}), {.data = values.data()});
    }
  });
  EXPECT_EQ(stored("c/0/0", 24UL * kWidth), counting(24UL * kWidth, 0));
  EXPECT_EQ(context.stats().at("bytes_encoded_gpu") > 0, GetParam());
}

TEST_P(Writes, TheLastOfSeveralInFlightWins) {
  const auto array = zarrjet::create(
      root, R"({"shape": [1024], "chunks": [256], "dtype": "<i4", "compressors": "zstd"})");
  const Values values = counting(1024 + 8, 0);
  std::vector<zarrjet::Request> requests;
  requests.reserve(8);
  for (int i = 0; i < 8; ++i) {
    requests.push_back(context.write_async(array.select(), {.data = &values[i]}));
  }
  context.flush();
  for (int chunk = 0; chunk < 4; ++chunk) {
    EXPECT_EQ(stored("c/" + std::to_string(chunk), kWidth), counting(kWidth, 7 + (chunk * kWidth)));
  }
}

TEST_P(Writes, QueuedRowsOfOneChunkAreEncodedTogether) {
  const auto array = zarrjet::create(
      root, R"({"shape": [64, 256], "chunks": [64, 256], "dtype": "<i4", "compressors": "zstd"})");
  const Values values = counting(64UL * kWidth, 0);
  std::vector<zarrjet::Request> requests;
  requests.reserve(64);
  for (std::int64_t row = 0; row < 64; ++row) {
    requests.push_back(
        context.write_async(array.select({index(row)}), {.data = &values[row * kWidth]}));
  }
  context.flush();
  EXPECT_EQ(stored("c/0/0", values.size()), values);
  const auto stats = context.stats();
  EXPECT_LT(stats.at("bytes_encoded_cpu") + stats.at("bytes_encoded_gpu"), 16 * values.size() * 4);
}

TEST_P(Writes, CombinedWritesOfManyThreadsKeepTheirOrderAndTheirOutcomes) {
  constexpr int kThreads = 4;
  constexpr int kSteps = 30;
  constexpr int kLength = 24;
  // Each thread has a row of both chunks, and its writes overlap.
  const auto array = zarrjet::create(
      root, R"({"shape": [4, 256], "chunks": [4, 128], "dtype": "<i4", "compressors": "zstd"})");
  const std::vector<double> misfits(kLength, std::numeric_limits<double>::quiet_NaN());
  std::vector<Values> rows(kThreads, Values(kWidth));
  on_threads(kThreads, [&](int thread) {
    const Values values = counting(kLength + kSteps, 1000 * (thread + 1));
    Values& row = rows[thread];
    std::vector<zarrjet::Request> requests;
    requests.reserve(kSteps);
    const auto is_refused = [&](int step) { return (step + thread) % 7 == 0; };
    const auto is_cancelled = [&](int step) { return !is_refused(step) && step % 11 == 5; };
    for (int step = 0; step < kSteps; ++step) {
      const int start = step * 8;
      const zarrjet::View view = array.select({index(thread), slice(start, kLength)});
      if (is_refused(step)) {
        requests.push_back(
            context.write_async(view, {.data = misfits.data(), .kind = ZJ_KIND_FLOAT, .size = 8}));
        continue;
      }
      if (is_cancelled(step)) {  // it may have been stored or not, so another goes over it
        zarrjet::Request cancelled = context.write_async(view, {.data = values.data()});
        cancelled.cancel();
      }
      requests.push_back(context.write_async(view, {.data = &values[step]}));
      std::copy_n(&values[step], kLength, &row[start]);
      if (step % 13 == thread) {
        EXPECT_EQ(read(array.select({index(thread)})), row);
      }
    }
    for (int step = 0; step < kSteps; ++step) {
      if (is_refused(step)) {
        EXPECT_THROW(requests[step].result(), zarrjet::Error);
      } else {
        requests[step].result();
      }
    }
  });
  for (std::ptrdiff_t chunk = 0; chunk < 2; ++chunk) {
    Values expected;
    for (const Values& row : rows)
      std::copy_n(&row[chunk * 128], 128, std::back_inserter(expected));
    EXPECT_EQ(stored("c/0/" + std::to_string(chunk), expected.size()), expected);
  }
}

TEST_P(Writes, AReaderSeesAShardWholeBeforeOrAfterAChange) {
  const auto array = zarrjet::create(
      root, R"({"shape": [1024], "chunks": [128], "shards": [1024], "dtype": "<i4"})");
  context.write(array.select(), {.data = counting(1024, 0).data()});
  const zarrjet::Context writer = make_context();
  on_threads(3, [&](int thread) {
    for (int round = 1; round <= 10; ++round) {
      if (thread == 0) {
        writer.write(array.select(), {.data = counting(1024, round).data()});
      } else {
        const Values seen = read(array.select());
        EXPECT_EQ(seen, counting(1024, seen.front()));
      }
    }
  });
  EXPECT_EQ(read(array.select()).front(), 10);
}

TEST_P(Writes, AppendsFromManyThreadsEachGetTheirOwnPlace) {
  const auto array = zarrjet::create(
      root, R"({"shape": [0], "chunks": [12], "dtype": "<i4", "compressors": "zstd"})");
  on_threads(4, [&](int thread) {
    const std::array<std::int64_t, 1> shape{3};
    std::ignore = context.append(array, shape, {.data = counting(3, 1 + (3 * thread)).data()});
  });
  Values values = stored("c/0", 12);
  std::ranges::sort(values);
  EXPECT_EQ(values, counting(12, 1));
}

INSTANTIATE_TEST_SUITE_P(Emulated, Writes, testing::Bool());

}  // namespace
}  // namespace zj::writer_test
