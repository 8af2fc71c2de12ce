// Creating, replacing and ending through the C interface, where no Python stands between.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "store/posix.hpp"
#include "zarrjet.hpp"

namespace api_changes_test {
namespace {

using namespace std::chrono_literals;

using Row = std::array<std::int32_t, 4>;
constexpr std::array<std::int64_t, 1> kShape{4};
constexpr Row kOld{1, 2, 3, 4};
constexpr Row kNew{5, 6, 7, 8};
constexpr const char* kSpec = R"({"shape": [4], "dtype": "int32"})";

class Changes : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  [[nodiscard]] Row stored() const {
    Row row{};
    context.read(zarrjet::open(root / "a").select(), {.data = row.data()});
    return row;
  }

  /// Writers cannot replace the chunk until the result has ended, which takes a moment.
  [[nodiscard]] std::jthread hold_up_chunk() const {
    zj::Descriptor chunk(::open((root / "a/c/0").c_str(), O_RDONLY));
    EXPECT_EQ(::flock(chunk.get(), LOCK_EX), 0);
    return std::jthread([held = std::move(chunk)] { std::this_thread::sleep_for(100ms); });
  }

  const std::filesystem::path root =
      testing::TempDir() + "zarrjet-changes-" + std::to_string(::getpid());
  zarrjet::Context context{{.device = zarrjet::kCpu, .threads = 2}};
  zarrjet::Node group = zarrjet::create(root, R"({"node_type": "group"})");
  zarrjet::Node array = context.create(group, "a", kSpec, kShape, {.data = kOld.data()});
};

TEST_F(Changes, ReplacingWaitsForPendingWrites) {
  const auto holder = hold_up_chunk();
  const auto write = context.write_async(array.select(), {.data = kNew.data()});
  std::ignore = zarrjet::create(root / "a", kSpec, ZJ_EXISTING_REPLACE);
  EXPECT_TRUE(write.done());
  EXPECT_EQ(stored(), Row{});
}

TEST_F(Changes, ErasingWaitsForPendingWrites) {
  const auto holder = hold_up_chunk();
  const auto write = context.write_async(array.select(), {.data = kNew.data()});
  group.erase("a");
  EXPECT_TRUE(write.done());
  EXPECT_NO_THROW(write.result());
  EXPECT_FALSE(std::filesystem::exists(root / "a"));
}

TEST_F(Changes, AReadFollowsAPendingWrite) {
  const auto holder = hold_up_chunk();
  const auto write = context.write_async(array.select(), {.data = kNew.data()});
  EXPECT_EQ(stored(), kNew);
}

TEST_F(Changes, AnInterruptedReplacementLeavesTheOldArray) {
  zj_set_interrupt_check([](void*) -> std::int32_t { return 1; }, nullptr);
  try {
    std::ignore =
        context.create(root / "a", kSpec, kShape, {.data = kNew.data()}, ZJ_EXISTING_REPLACE);
    ADD_FAILURE() << "it was not interrupted";
  } catch (const zarrjet::Error& error) {
    EXPECT_EQ(error.status(), ZJ_ERROR_CANCELLED);
  }
  zj_set_interrupt_check(nullptr, nullptr);
  EXPECT_EQ(stored(), kOld);
}

TEST_F(Changes, AFiniteFillValueNeverBecomesInfinite) {
  const auto create = [this](const std::string& type, const std::string& fill) {
    const std::string spec =
        R"({"shape": [1], "dtype": ")" + type + R"(", "fill_value": )" + fill + "}";
    std::ignore = group.create("b", spec, ZJ_EXISTING_REPLACE);
  };
  EXPECT_THROW(create("float16", "1e10"), zarrjet::Error);
  EXPECT_THROW(create("complex64", "[0, -1e39]"), zarrjet::Error);
  EXPECT_NO_THROW(create("float16", "65504"));
  EXPECT_NO_THROW(create("complex64", "[1, -Infinity]"));
}

/// Ends the process with status 0, after a write that fails.
[[noreturn]] void exit_after_failure(const std::filesystem::path& path, bool look) {
  const auto array = zarrjet::create(path, kSpec, ZJ_EXISTING_REPLACE);
  std::ofstream(path / "c") << "in the way of the chunks";
  {
    auto context = std::make_unique<zarrjet::Context>(zarrjet::ContextOptions{zarrjet::kCpu});
    const auto write = context->write_async(array.select(), {.data = kNew.data()});
    context.reset();
    try {
      if (look) write.result();
    } catch (const zarrjet::Error& error) {
      std::cerr << "seen: " << error.what();
    }
  }
  std::filesystem::remove_all(path);
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(ExitStatus, IsNotZeroAfterAFailureThatNobodySaw) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string path = testing::TempDir() + "zarrjet-exit-" + std::to_string(::getpid());
  EXPECT_EXIT(exit_after_failure(path, false), testing::ExitedWithCode(1),
              "a background write failed");
  EXPECT_EXIT(exit_after_failure(path, true), testing::ExitedWithCode(0), "^seen");
}

}  // namespace
}  // namespace api_changes_test
