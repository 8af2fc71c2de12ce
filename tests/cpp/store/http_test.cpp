#include <algorithm>
#include <array>
#include <atomic>

#include "support/array_fixture.hpp"
#include "support/http_server.hpp"

namespace zj::http_test {
namespace {

using zarrjet::selector::slice;

constexpr std::int64_t kShard = 1 << 18;

/// Two shards of uncompressed values that count from 1, and an absent one.
class Http : public ArrayFixture {
 protected:
  void SetUp() override {
    const auto array = zarrjet::create(root, R"({"shape": [786432], "chunks": [4096],
        "shards": [262144], "dtype": "<i4", "compressors": [], "fill_value": -1})");
    context.write(array.select({slice(0, 2 * kShard)}), {.data = counting(2 * kShard, 1).data()});
  }
};

TEST_P(Http, ManyThreadsFetchOnlyTheirRanges) {
  const HttpServer server(root);
  const auto array = zarrjet::open(server.url());
  on_threads(4, [&](int thread) {
    for (int start = thread * 1000; start < 2 * kShard; start += 130'000) {
      EXPECT_EQ(read(array.select({slice(start, 100)})), counting(100, start + 1));
    }
  });
  EXPECT_LT(server.bytes_sent(), kShard * 4);
}

TEST_P(Http, AnAbsentShardIsFillButAFailingOneIsAnError) {
  const HttpServer server(
      root, [](const std::string& path) { return path == "c/1" ? 403 : HttpServer::kServe; });
  const auto array = zarrjet::open(server.url());
  EXPECT_EQ(read(array.select({slice(2 * kShard, 3)})), Values(3, -1));
  EXPECT_THROW(std::ignore = read(array.select({slice(kShard, 3)})), zarrjet::Error);
}

TEST_P(Http, BusyAnswersAndLostConnectionsAreTriedAgain) {
  std::atomic<int> asked = 0;
  const HttpServer server(root, [&](const std::string& path) {
    const int number = path.starts_with("c/") ? ++asked : 0;
    if (number == 1) return 503;
    return number == 2 ? HttpServer::kHangUp : HttpServer::kServe;
  });
  const auto across = zarrjet::open(server.url()).select({slice(kShard - 5, 10)});
  EXPECT_EQ(read(across), counting(10, kShard - 4));
  EXPECT_GE(asked, 4);
}

TEST_P(Http, AReadThatGetsNoAnswerCanBeCancelled) {
  std::atomic<bool> asked = false;
  const HttpServer server(root, [&](const std::string& path) {
    if (path != "c/0") return HttpServer::kServe;
    asked = true;
    asked.notify_all();
    return HttpServer::kNeverAnswer;
  });
  const auto array = zarrjet::open(server.url());
  std::int32_t value = 0;
  auto request = context.read_async(array.select({slice(0, 1)}), {.data = &value});
  asked.wait(false);
  EXPECT_TRUE(request.cancel());
  EXPECT_TRUE(request.wait_for(std::chrono::seconds(10)));
  EXPECT_EQ(read(array.select({slice(kShard, 2)})), counting(2, kShard + 1));
}

INSTANTIATE_TEST_SUITE_P(Emulated, Http, testing::Bool());

}  // namespace
}  // namespace zj::http_test
