// Completion callbacks, and the calls that only C and C++ users make.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include "zarrjet.hpp"

namespace api_completion_test {
namespace {

using Values = std::vector<std::int32_t>;

zj_status status_of(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return ZJ_OK;
  } catch (const zarrjet::Error& error) {
    return error.status();
  }
}

/// An array of 64 numbers from 1, in chunks of 10, 50 and 10.
class Completion : public testing::Test {
 protected:
  void SetUp() override {
    std::iota(stored.begin(), stored.end(), 1);
    context.write(whole, {.data = stored.data()});
  }
  void TearDown() override { std::filesystem::remove_all(root); }

  const std::string root = testing::TempDir() + "zarrjet-completion-" + std::to_string(::getpid());
  const zarrjet::Node array =
      zarrjet::create(root, R"({"shape": [64], "dtype": "int32", "chunks": [[10, 50, 10]]})");
  const zarrjet::View whole = array.select();
  const zarrjet::Context context{{.device = zarrjet::kCpu, .threads = 2}};
  Values stored = Values(64);
  Values values = Values(64);
};

TEST_F(Completion, ItComesOnAnotherThreadOnceTheValuesAreThere) {
  for (const bool already_ended : {false, true}) {
    values.assign(64, 0);
    std::promise<Values> seen;
    auto request = context.read_async(whole, {.data = values.data()});
    if (already_ended) request.result();
    request.on_end([&, caller = std::this_thread::get_id()](const std::exception_ptr& failure) {
      EXPECT_FALSE(failure);
      EXPECT_NE(std::this_thread::get_id(), caller);
      seen.set_value(values);
    });
    EXPECT_EQ(seen.get_future().get(), stored);
  }
}

TEST_F(Completion, EachHasReturnedExactlyOnceWhenItsRequestIsFreed) {
  for (int round = 0; round < 200; ++round) {
    std::atomic<int> calls = 0;
    {
      auto request = round % 2 == 0 ? context.read_async(whole, {.data = values.data()})
                                    : context.write_async(whole, {.data = stored.data()});
      for (int i = 0; i < 3; ++i) {
        request.on_end([&](const std::exception_ptr& failure) {
          const zj_status status = status_of(failure);
          EXPECT_TRUE(status == ZJ_OK || (status == ZJ_ERROR_CANCELLED && round % 2 == 0));
          std::this_thread::yield();
          ++calls;
        });
      }
    }
    ASSERT_EQ(calls, 3);
  }
}

TEST_F(Completion, ItGetsAFailureWhichFlushThenDoesNotRepeat) {
  std::ofstream(root + "/c/1") << "damaged";
  std::string message;
  const zarrjet::View inside = array.select({zarrjet::selector::index(20)});
  context.write_async(inside, {.data = stored.data()})
      .on_end([&](const std::exception_ptr& failure) {
        EXPECT_EQ(status_of(failure), ZJ_ERROR_CORRUPT_CHUNK);
        try {
          std::rethrow_exception(failure);
        } catch (const zarrjet::Error& error) {
          message = error.what();
        }
      });
  EXPECT_NE(message.find(root + "/c/1"), std::string::npos) << message;
  EXPECT_NO_THROW(context.flush());
}

TEST_F(Completion, ItMayReadAndFreeItsOwnRequestAndContext) {
  std::optional<zarrjet::Context> own(
      zarrjet::ContextOptions{.device = zarrjet::kCpu, .threads = 1});
  std::optional request = own->read_async(whole, {.data = values.data()});
  std::promise<Values> again;
  auto result = again.get_future();
  request->on_end([&](const std::exception_ptr&) {
    Values second(64);
    own->read(whole, {.data = second.data()});
    request.reset();
    own.reset();
    std::promise(std::move(again)).set_value(second);
  });
  EXPECT_EQ(result.get(), stored);
}

TEST_F(Completion, MissingArgumentsAreStatuses) {
  const auto nothing = [](void*, zj_status, const char*) {};
  EXPECT_EQ(zj_request_on_end(nullptr, nothing, nullptr, nullptr), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THROW(context.read_async(whole, {.data = values.data()}).on_end({}), zarrjet::Error);
  EXPECT_FALSE(zj_request_cancel(nullptr));
  EXPECT_STREQ(zj_status_name(ZJ_ERROR_READ_ONLY), "ZJ_ERROR_READ_ONLY");
  EXPECT_STREQ(zj_status_name(-1), "unknown");
}

TEST_F(Completion, RangesAreReadAndNotWritten) {
  using Bounds = std::vector<std::int64_t>;
  const zarrjet::View ranges = whole.ranges(Bounds{40, 1}, Bounds{60, 3});
  EXPECT_THROW(context.write(ranges, {.data = values.data()}), zarrjet::Error);
  context.read(ranges, {.data = values.data()});
  EXPECT_EQ(Values(values.begin() + 18, values.begin() + 22), (Values{59, 60, 2, 3}));
}

TEST_F(Completion, SizesAndChunkBoundsDescribeWhatToRead) {
  EXPECT_EQ(whole.astype(ZJ_KIND_FLOAT, 8).byte_size(), 64 * 8);
  const std::array<std::int64_t, 1> vast{std::int64_t{1} << 60};
  EXPECT_THROW(std::ignore = whole.pad(vast, vast).byte_size(), zarrjet::Error);

  std::int64_t start = 0;
  std::int64_t stop = 0;
  const auto find = [&](std::int64_t index) {
    return zj_array_chunk_bounds(array.handle(), -1, index, &start, &stop, nullptr);
  };
  EXPECT_TRUE(find(59) == ZJ_OK && start == 10 && stop == 60);
  EXPECT_TRUE(find(60) == ZJ_OK && start == 60 && stop == 64);
  EXPECT_EQ(find(64), ZJ_ERROR_INDEX);
  EXPECT_EQ(array.chunk_bounds(0, 10), std::pair(std::int64_t{10}, std::int64_t{60}));

  ASSERT_EQ(array.array().grid_shape[0], 3);
  const zarrjet::Chunk last = array.chunk_at(std::array<std::int64_t, 1>{2});
  EXPECT_TRUE(last.key == "c/2" && last.starts.at(0) == 60 && last.stops.at(0) == 64);
  for (const std::int64_t outside : {-1, 3}) {
    EXPECT_EQ(zj_array_chunk_at(array.handle(), &outside, nullptr, nullptr, nullptr, nullptr),
              ZJ_ERROR_INDEX);
  }
}

}  // namespace
}  // namespace api_completion_test
