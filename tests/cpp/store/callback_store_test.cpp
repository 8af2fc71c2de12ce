// Stores as callbacks, through zarrjet.hpp and so through zarrjet.h.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <map>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "zarrjet.hpp"

namespace callback_store_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using zarrjet::Reply;
using Key = const std::string&;

class CallbackStore : public testing::Test {
 protected:
  void SetUp() override {
    callbacks.name = "<test>";
    callbacks.ranges = true;
    callbacks.get = [this](Key key, std::uint64_t offset, std::uint64_t size, Reply& reply) {
      const std::scoped_lock lock(mutex);
      if (!contents.contains(key)) {
        reply.absent();
        return;
      }
      const std::span<const std::byte> value = contents[key];
      const std::size_t start = offset == ZJ_FROM_END ? value.size() - std::min(size, value.size())
                                                      : std::min(offset, value.size());
      const auto part = value.subspan(start, std::min(size, value.size() - start));
      sent += part.size();
      reply.bytes(part);
    };
    callbacks.set = [this](Key key, std::span<const std::byte> value, Reply& reply) {
      const std::scoped_lock lock(mutex);
      contents[key].assign(value.begin(), value.end());
      reply.done();
    };
    callbacks.list = [](Key, Reply& reply) { reply.names({}); };
    std::iota(values.begin(), values.end(), 1);
    const zarrjet::Store store(callbacks);
    const auto array =
        zarrjet::create("/g//a/", R"({"shape": [256, 4096], "dtype": "int32", "chunks": [1, 4096],
                      "shards": [256, 4096], "compressors": []})",
                        ZJ_EXISTING_FAIL, {.store = &store});
    context.write(array.select(), {.data = values.data()});
  }

  [[nodiscard]] zarrjet::View row(std::int64_t index) const {
    const zarrjet::Store store(callbacks);
    return zarrjet::open("g/a", {.store = &store}).select({zarrjet::selector::index(index)});
  }

  std::mutex mutex;
  std::map<std::string, std::vector<std::byte>> contents;
  std::size_t sent = 0;
  zarrjet::StoreCallbacks callbacks;
  std::vector<std::int32_t> values = std::vector<std::int32_t>(256UL * 4096);
  std::vector<std::int32_t> out = std::vector<std::int32_t>(4096);
  zarrjet::Context context{{.device = zarrjet::kCpu}};
};

TEST_F(CallbackStore, WritesPlainZarrAndReadsByRangeOrWhole) {
  ASSERT_THAT(contents, ElementsAre(testing::Key("g/a/c/0/0"), testing::Key("g/a/zarr.json")));
  for (const bool ranges : {true, false}) {
    callbacks.ranges = ranges;
    sent = 0;
    context.read(row(ranges ? 7 : 9), {.data = out.data()});
    EXPECT_TRUE(std::equal(out.begin(), out.end(), &values[(ranges ? 7UL : 9UL) * 4096]));
    EXPECT_EQ(sent < 32768, ranges) << sent;
  }
}

TEST_F(CallbackStore, OnlyAbsentIsAMissingChunk) {
  const std::map<std::string, std::function<void(Reply&)>> faults{
      {"<test>/g/a/c/0/0: no way", [](Reply& reply) { reply.error("no way"); }},
      {"thrown", [](Reply&) { throw std::runtime_error("thrown"); }},
      {"no answer", [](Reply&) {}},
      {"neither bytes nor absent", [](Reply& reply) { reply.done(); }}};
  const auto get = callbacks.get;
  for (const auto& fault : faults) {
    callbacks.get = [&](Key key, std::uint64_t offset, std::uint64_t size, Reply& reply) {
      key == "g/a/c/0/0" ? fault.second(reply) : get(key, offset, size, reply);
    };
    EXPECT_THAT([&] { context.read(row(0), {.data = out.data()}); },
                ThrowsMessage<zarrjet::Error>(HasSubstr(fault.first)));
  }
  context.close();
  callbacks.get = nullptr;
  EXPECT_THAT([&] { zarrjet::Store{callbacks}; }, ThrowsMessage<zarrjet::Error>(HasSubstr("get")));
}

TEST_F(CallbackStore, ACancelledReadEndsWithoutItsAnswerAndTheCallbacksAreReleased) {
  std::promise<Reply> held;
  std::promise<void> released;
  callbacks.get = [&held, get = callbacks.get,
                   watch = std::shared_ptr<void>(nullptr, [&](void*) { released.set_value(); })](
                      Key key, std::uint64_t offset, std::uint64_t size, Reply& reply) {
    key == "g/a/c/0/0" ? held.set_value(std::move(reply)) : get(key, offset, size, reply);
  };
  {
    auto request = context.read_async(row(0), {.data = out.data()});
    Reply late = held.get_future().get();
    EXPECT_TRUE(request.cancel());
    EXPECT_TRUE(request.wait_for(std::chrono::seconds(30)));
    late.bytes(std::as_bytes(std::span(values)));
    EXPECT_THAT(out, testing::Each(0));
  }
  callbacks = {};
  context.close();
  EXPECT_EQ(released.get_future().wait_for(std::chrono::seconds(30)), std::future_status::ready);
}

TEST(CallbackStoreWithoutWalk, AVastArrayIsResizedByListingItsLevels) {
  std::mutex mutex;
  std::map<std::string, std::vector<std::byte>> values;
  const auto below = [&](const std::string& prefix) {
    const std::string lead = prefix.empty() ? "" : prefix + '/';
    std::vector<std::string> names;
    for (const auto& [key, value] : values) {
      if (key.starts_with(lead))
        names.push_back(key.substr(lead.size(), key.find('/', lead.size()) - lead.size()));
    }
    return names;
  };
  const auto locked = [&](auto callback) {
    return [&mutex, callback](auto&&... arguments) {
      const std::scoped_lock lock(mutex);
      callback(arguments...);
    };
  };
  const zarrjet::Store store(
      {.get = locked([&](const std::string& key, std::uint64_t, std::uint64_t, Reply& reply) {
         values.contains(key) ? reply.bytes(values[key]) : reply.absent();
       }),
       .list = locked([&](const std::string& prefix, Reply& reply) { reply.names(below(prefix)); }),
       .set = locked([&](const std::string& key, std::span<const std::byte> value, Reply& reply) {
         values[key].assign(value.begin(), value.end());
         reply.done();
       }),
       .erase = locked([&](const std::string& key, Reply& reply) {
         values.erase(key);
         reply.done();
       })});
  const auto array =
      zarrjet::create("a", R"({"shape": [1, 1], "chunks": [1, 1], "dtype": "uint8"})",
                      ZJ_EXISTING_FAIL, {.store = &store});
  values["a/c/0/0"] = values["a/c/70000/5"] = {};
  const zarrjet::Context context({.device = zarrjet::kCpu});
  std::ignore = context.resize(array, std::array<std::int64_t, 2>{1'000'000, 1'000'000});
  EXPECT_EQ(below("a/c"), std::vector<std::string>{"0"});
}

}  // namespace
}  // namespace callback_store_test
