// The C++ and C interfaces to files, on host memory. The Python tests cover the rest.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <zarrjet/cufile.hpp>

#include <array>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "store/posix.hpp"

namespace cufile_test {
namespace {

namespace cufile = zarrjet::cufile;

class Files : public testing::Test {
 protected:
  zj::Descriptor memory{::memfd_create("zarrjet", 0)};
  cufile::File file{memory.get()};
};

TEST_F(Files, EveryKindOfTransferMovesItsBytes) {
  EXPECT_EQ(file.write("abc", 3), 3U);
  EXPECT_EQ(file.pwrite("def", 3, {.file_offset = 3}).get(), 3U);
  EXPECT_EQ(file.write_async("ghi", 3, {.file_offset = 6}).get(), 3U);
  std::string text(9, '.');
  const std::array operations{file.reading(text.data(), 2, {.file_offset = 7}),
                              file.reading(&text[2], 7, {.file_offset = 5})};
  const cufile::Batch batch(operations);
  EXPECT_THAT(batch.get(), testing::ElementsAre(2, 4));
  EXPECT_EQ(text, "hifghi...");
  EXPECT_THROW(std::ignore = batch.status(2), zarrjet::Error);
  EXPECT_EQ(file.stats().bytes_host, 15U);
}

TEST(LostWrites, FailTheProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto drop_a_write = [](bool in_batch) {
    const cufile::File full("/dev/full", "r+");
    if (in_batch) {
      const cufile::Batch batch(std::array{full.writing("a", 1)});
    } else {
      const cufile::Future future = full.pwrite("a", 1);
    }
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(drop_a_write(false), testing::ExitedWithCode(1), "No space");
  EXPECT_EXIT(drop_a_write(true), testing::ExitedWithCode(1), "No space");
}

TEST_F(Files, ThreadsMayStartAndCancelAtOnce) {
  const std::string stored(1 << 16, 'x');
  file.write(stored.data(), stored.size());
  const auto read_and_cancel = [&] {
    for (int round = 0; round < 100; ++round) {
      std::string text(stored.size(), '.');
      cufile::Future future = file.pread(text.data(), text.size(), {.task_size = 4096});
      if (round % 2 == 0 && future.cancel()) {
        EXPECT_THROW(future.get(), zarrjet::Error);
      } else {
        EXPECT_EQ(future.get(), stored.size());
        EXPECT_EQ(text, stored);
      }
    }
  };
  const std::jthread other(read_and_cancel);
  read_and_cancel();
}

TEST(FilesInC, BadArgumentsAreErrors) {
  zj_error error{};
  zj_file* file = nullptr;
  EXPECT_EQ(zj_file_open(nullptr, "r", 0, &file, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(zj_file_open("/dev/zero", "r", 3, &file, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(zj_file_open_descriptor(-1, 0, &file, &error), ZJ_ERROR_INVALID_ARGUMENT);
  ASSERT_EQ(zj_file_open("/dev/zero", "r", ZJ_COMPAT_AUTO, &file, &error), ZJ_OK);
  zj_file_io io{.file = file, .size = 1};
  EXPECT_EQ(zj_file_run(&io, nullptr, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(error.message, testing::HasSubstr("struct_size"));
  io.struct_size = sizeof(io);
  EXPECT_EQ(zj_file_run(&io, nullptr, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(error.message, testing::HasSubstr("NULL"));
  zj_file_free(file);
}

}  // namespace
}  // namespace cufile_test
