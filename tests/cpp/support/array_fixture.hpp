// For tests of the public interface that run on the host and on the emulated GPU.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <thread>
#include <vector>

#include "zarrjet.hpp"

namespace zj {

using Values = std::vector<std::int32_t>;

inline Values counting(std::size_t size, std::int32_t first) {
  Values values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Runs `work` with each number below `count`, each on a thread of its own.
inline void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back([&work, i] { EXPECT_NO_THROW(work(i)); });
}

/// The parameter says whether the GPU is emulated.
class ArrayFixture : public testing::TestWithParam<bool> {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  static zarrjet::Context make_context() {
    if (!GetParam()) return zarrjet::Context({.device = zarrjet::kCpu, .threads = 3});
    // NOLINTBEGIN(concurrency-mt-unsafe): no request is in flight
    ::setenv("ZARRJET_EMULATE_GPU", "1", 1);
    zarrjet::Context made({.device = zarrjet::kCpu,
                           .decoder = ZJ_DECODER_NATIVE,
                           .threads = 3,
                           .encoder = ZJ_ENCODER_NATIVE});
    ::unsetenv("ZARRJET_EMULATE_GPU");
    // NOLINTEND(concurrency-mt-unsafe)
    return made;
  }

  [[nodiscard]] Values read(const zarrjet::View& view) const {
    Values values(view.byte_size() / sizeof(std::int32_t));
    context.read(view, {.data = values.data()});
    return values;
  }

  const std::filesystem::path root =
      testing::TempDir() + "zarrjet-array-" + std::to_string(::getpid());
  zarrjet::Context context = make_context();
};

}  // namespace zj
