#include <gtest/gtest.h>

#include <array>

#include "read/gpu/cost_model.hpp"
#include "write/gpu/cost_model.hpp"

namespace zj::cost_models_test {
namespace {

// Sizes are in KiB. `least` is the smallest read or write that goes to the GPU.
constexpr double kNever = 0;
constexpr double kHuge = 1 << 30;

// Rows without a speed are for the H100.
constexpr DeviceSpeed kA100{.multiprocessors = 108, .clock_khz = 1'410'000};
constexpr DeviceSpeed kT4{.multiprocessors = 40, .clock_khz = 1'590'000};
constexpr DeviceSpeed kSeventhOfH100{.multiprocessors = 16};
constexpr DeviceSpeed kRtx4090{.multiprocessors = 128, .clock_khz = 2'520'000};

struct DecodeCase {
  StreamCodec codec;
  double stream;
  double ratio;
  std::size_t threads;
  double least;
  DeviceSpeed speed{};
};

/// A read that `zarrjet bench` timed on both sides, with 16 threads and an H200.
struct TimedRead {
  StreamCodec codec;
  double stream;
  double ratio;
  int streams;
  double host_ms;
  double device_ms;
};

struct EncodeCase {
  DeviceCodec codec;
  double stream;
  double leaf;
  std::size_t threads;
  double least;
  DeviceSpeed speed{};
};

// NOLINTBEGIN(modernize-use-designated-initializers): these are tables
constexpr std::array kDecodeCases{
    DecodeCase{StreamCodec::lz4, 64, 0.5, 16, 512},
    DecodeCase{StreamCodec::snappy, 16384, 0.5, 16, 928929},
    DecodeCase{StreamCodec::blosclz, 256, 0.5, 16, 13275},
    DecodeCase{StreamCodec::lz4, 64, 0.5, 1, 554},
    DecodeCase{StreamCodec::lz4, 256, 0.5, 128, 14697},
    DecodeCase{StreamCodec::lz4, 16384, 0.5, 16, 16384},
    DecodeCase{StreamCodec::zstd, 128, 0.1, 16, 246},
    DecodeCase{StreamCodec::zstd, 128, 0.7, 16, 227},
    DecodeCase{StreamCodec::zstd, 128, 1.5, 16, 271},
    DecodeCase{StreamCodec::zstd, 16384, 0.5, 16, 16384},
    DecodeCase{StreamCodec::deflate, 1024, 0.5, 16, 1024},
    DecodeCase{StreamCodec::deflate, 1024, 0.5, 256, 1024},
    DecodeCase{StreamCodec::lz4, 256, 0.5, 16, 21100, kA100},
    DecodeCase{StreamCodec::lz4, 256, 0.5, 16, 28123, kT4},
    DecodeCase{StreamCodec::lz4, 256, 0.5, 16, 205749, kSeventhOfH100},
    DecodeCase{StreamCodec::lz4, 256, 0.5, 16, 9917, kRtx4090},
    DecodeCase{StreamCodec::deflate, 128, 0.5, 32, 18259, kT4},
    DecodeCase{StreamCodec::deflate, 128, 0.5, 32, kNever, kSeventhOfH100},
};

constexpr std::array kTimedReads{
    TimedRead{StreamCodec::zstd, 16, 0.85, 4, 0.334, 0.5},
    TimedRead{StreamCodec::zstd, 16, 0.85, 16, 0.868, 0.713},
    TimedRead{StreamCodec::zstd, 16, 0.85, 64, 1.5, 1.1},
    TimedRead{StreamCodec::zstd, 256, 0.84, 1, 0.58, 0.718},
    TimedRead{StreamCodec::zstd, 256, 0.84, 16, 1.5, 1.3},
    TimedRead{StreamCodec::zstd, 8192, 0.5, 1, 34.3, 3.1},
    TimedRead{StreamCodec::zstd, 52650, 0.65, 1, 87.3, 4.1},
    TimedRead{StreamCodec::zstd, 2048, 0.011, 1, 1.8, 0.813},
    TimedRead{StreamCodec::deflate, 16, 0.65, 4, 0.492, 0.654},
    TimedRead{StreamCodec::deflate, 16, 0.65, 16, 1.2, 0.787},
    TimedRead{StreamCodec::deflate, 256, 0.65, 1, 1.2, 0.965},
    TimedRead{StreamCodec::deflate, 2048, 0.016, 1, 1.6, 0.933},
    TimedRead{StreamCodec::deflate, 1012, 0.6, 16, 5.8, 2.8},
    TimedRead{StreamCodec::deflate, 2048, 0.016, 16, 3.0, 1.6},
    TimedRead{StreamCodec::lz4, 8, 0.53, 36, 0.501, 0.625},
    TimedRead{StreamCodec::lz4, 16, 0.98, 4, 0.266, 0.401},
    TimedRead{StreamCodec::lz4, 16, 0.98, 64, 1.2, 0.954},
    TimedRead{StreamCodec::lz4, 256, 0.98, 1, 0.361, 0.94},
    TimedRead{StreamCodec::lz4, 256, 0.98, 16, 1.2, 1.7},
    TimedRead{StreamCodec::lz4, 256, 0.98, 256, 7.8, 5.0},
};

constexpr std::array kEncodeCases{
    EncodeCase{DeviceCodec::lz4, 16, 64, 1, 163},
    EncodeCase{DeviceCodec::lz4, 16, 64, 16, 2800},
    EncodeCase{DeviceCodec::lz4, 16, 1024, 16, 1024},
    EncodeCase{DeviceCodec::lz4, 16, 64, 256, kNever},
    EncodeCase{DeviceCodec::zstd, 128, 128, 4, 1040},
    EncodeCase{DeviceCodec::zstd, 128, 128, 16, 4711},
    EncodeCase{DeviceCodec::zstd, 4096, 4096, 16, 4096},
    EncodeCase{DeviceCodec::deflate, 16, 16, 16, 830},
    EncodeCase{DeviceCodec::deflate, 2048, 2048, 16, 2048},
    EncodeCase{DeviceCodec::lz4, 16, 64, 16, 3182, kA100},
    EncodeCase{DeviceCodec::lz4, 16, 64, 16, 3866, kT4},
    EncodeCase{DeviceCodec::lz4, 16, 64, 32, kNever, kSeventhOfH100},
    EncodeCase{DeviceCodec::lz4, 16, 64, 16, 2653, kRtx4090},
    EncodeCase{DeviceCodec::snappy, 32, 1024, 1, kNever},
    EncodeCase{DeviceCodec::blosclz, 32, 1024, 1, kNever},
};
// NOLINTEND(modernize-use-designated-initializers)

/// `smallest` is the size of a single stream or leaf.
template <class OnDevice>
void expect_threshold(const OnDevice& on_device, double least, double smallest) {
  EXPECT_EQ(on_device(kHuge), least != kNever);
  EXPECT_EQ(on_device(smallest), least == smallest);
  if (least <= smallest) return;
  EXPECT_TRUE(on_device(least));
  EXPECT_FALSE(on_device(least - 1));
}

TEST(CostModel, PicksTheSideThatWasTimedFaster) {
  for (const auto& [codec, stream, ratio, streams, host_ms, device_ms] : kTimedReads) {
    const DecodeWorkload workload{.codec = codec,
                                  .stream_size = 1024 * stream,
                                  .total_size = 1024 * stream * streams,
                                  .ratio = ratio};
    EXPECT_EQ(device_decodes_sooner(workload, 16, {}), device_ms < host_ms)
        << streams << " streams of " << stream << " KiB";
  }
}

TEST(CostModel, ReadsGoToTheGpuFromTheseSizes) {
  for (const DecodeCase& row : kDecodeCases) {
    SCOPED_TRACE(&row - kDecodeCases.data());
    const auto on_device = [&](double total) {
      return device_decodes_sooner({.codec = row.codec,
                                    .stream_size = row.stream * 1024,
                                    .total_size = total * 1024,
                                    .ratio = row.ratio},
                                   row.threads, row.speed);
    };
    expect_threshold(on_device, row.least, row.stream);
  }
}

TEST(CostModel, WritesGoToTheGpuFromTheseSizes) {
  for (const EncodeCase& row : kEncodeCases) {
    SCOPED_TRACE(&row - kEncodeCases.data());
    const auto on_device = [&](double total) {
      return device_encodes_sooner({.codec = row.codec,
                                    .stream_size = row.stream * 1024,
                                    .leaf_size = row.leaf * 1024,
                                    .total_size = total * 1024},
                                   row.threads, row.speed);
    };
    expect_threshold(on_device, row.least, row.leaf);
  }
}

}  // namespace
}  // namespace zj::cost_models_test
