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
    DecodeCase{StreamCodec::lz4, 64, 0.5, 16, 5720},
    DecodeCase{StreamCodec::snappy, 64, 0.5, 16, 5720},
    DecodeCase{StreamCodec::blosclz, 64, 0.5, 16, 5720},
    DecodeCase{StreamCodec::lz4, 64, 0.5, 1, 337},
    DecodeCase{StreamCodec::lz4, 64, 0.5, 128, 12462},
    DecodeCase{StreamCodec::lz4, 16384, 0.5, 16, 647819},
    DecodeCase{StreamCodec::zstd, 128, 0.1, 16, 6919},
    DecodeCase{StreamCodec::zstd, 128, 0.7, 16, 4268},
    DecodeCase{StreamCodec::zstd, 128, 1.5, 16, 2841},
    DecodeCase{StreamCodec::zstd, 16384, 0.5, 16, 596625},
    DecodeCase{StreamCodec::deflate, 1024, 0.5, 16, 45161},
    DecodeCase{StreamCodec::deflate, 1024, 0.5, 256, 2506429},
    DecodeCase{StreamCodec::lz4, 64, 0.5, 16, 7070, kA100},
    DecodeCase{StreamCodec::lz4, 64, 0.5, 16, 7961, kT4},
    DecodeCase{StreamCodec::lz4, 64, 0.5, 16, 10904, kSeventhOfH100},
    DecodeCase{StreamCodec::lz4, 64, 0.5, 16, 5117, kRtx4090},
    DecodeCase{StreamCodec::deflate, 1024, 0.5, 32, 1251725, kT4},
    DecodeCase{StreamCodec::deflate, 1024, 0.5, 32, kNever, kSeventhOfH100},
};

constexpr std::array kEncodeCases{
    EncodeCase{DeviceCodec::lz4, 32, 1024, 1, 2434},
    EncodeCase{DeviceCodec::lz4, 32, 1024, 16, 59801},
    EncodeCase{DeviceCodec::lz4, 1024, 1024, 16, 469900},
    EncodeCase{DeviceCodec::lz4, 32, 1024, 64, kNever},
    EncodeCase{DeviceCodec::zstd, 128, 1024, 4, 23338},
    EncodeCase{DeviceCodec::zstd, 128, 1024, 16, 163366},
    EncodeCase{DeviceCodec::zstd, 4096, 4096, 16, 595704},
    EncodeCase{DeviceCodec::zstd, 128, 65536, 16, 65536},
    EncodeCase{DeviceCodec::zstd, 128, 1024, 64, kNever},
    EncodeCase{DeviceCodec::snappy, 32, 1024, 1, kNever},
    EncodeCase{DeviceCodec::deflate, 32, 1024, 1, kNever},
    EncodeCase{DeviceCodec::blosclz, 32, 1024, 1, kNever},
    EncodeCase{DeviceCodec::lz4, 32, 1024, 16, 134530, kA100},
    EncodeCase{DeviceCodec::lz4, 32, 1024, 16, kNever, kT4},
    EncodeCase{DeviceCodec::lz4, 32, 1024, 16, kNever, kSeventhOfH100},
    EncodeCase{DeviceCodec::lz4, 32, 1024, 16, 44549, kRtx4090},
    EncodeCase{DeviceCodec::zstd, 128, 1024, 4, 51674, kT4},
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
