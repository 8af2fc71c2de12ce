// Times the native decoders beside nvCOMP, with the input already on the GPU. The values are the
// benchmark's fields, which write_fields.py puts into a directory.
//
//   race_nvcomp FIELDS [NVCOMP_LIBRARY]

#include <blosc.h>

#include <algorithm>
#include <array>
#include <chrono>

#include <filesystem>
#include <format>
#include <fstream>
#include <functional>
#include <iostream>

#include "codec/framing/blosc_frame.hpp"
#include "gpu/cuda/decoders.hpp"
#include "gpu/cuda/nvcomp.hpp"
#include "gpu_batch.hpp"

namespace zj::test {
namespace {

struct Case {
  const char* name;
  const char* field;
  DeviceCodec codec;
  /// Blosc's compressor, level and shuffle; or null, and a setting of `reference_encode`.
  const char* blosc;
  int level;
  int shuffle;
  std::size_t chunk_size;
  /// Whether the targets apply: twice nvCOMP's speed at 64 MiB, and its speed at 2 GiB.
  bool targeted;
};

constexpr int kZstdLevel3 = 7;
constexpr std::array kCases{
    Case{"Blosc lz4 5, byte, air", "air", DeviceCodec::lz4, "lz4", 5, 1, 4 * kMiB, true},
    Case{"Blosc lz4 5, bit, air", "air", DeviceCodec::lz4, "lz4", 5, 2, 4 * kMiB, true},
    Case{"Blosc zstd 3, bit, ocean", "ocean", DeviceCodec::zstd, "zstd", 3, 2, 4 * kMiB, true},
    Case{"Blosc zstd 1, bit, cells", "cells", DeviceCodec::zstd, "zstd", 1, 2, 2 * kMiB, true},
    Case{"Blosc zstd 3, byte, air", "air", DeviceCodec::zstd, "zstd", 3, 1, 4 * kMiB, true},
    Case{"zstd 3, 4 MiB, air", "air", DeviceCodec::zstd, nullptr, kZstdLevel3, 0, 4 * kMiB, true},
    Case{"zstd 3, 4 MiB, cells", "cells", DeviceCodec::zstd, nullptr, kZstdLevel3, 0, 4 * kMiB,
         true},
    Case{"zstd 3, 16 KiB, air", "air", DeviceCodec::zstd, nullptr, kZstdLevel3, 0, 16 * kKiB,
         false},
    Case{"lz4, 4 MiB, cells", "cells", DeviceCodec::lz4, nullptr, 0, 0, 4 * kMiB, false},
    Case{"Deflate 1, 1 MiB, air", "air", DeviceCodec::deflate, nullptr, 1, 0, kMiB, false},
    Case{"Blosc snappy, byte, air", "air", DeviceCodec::snappy, "snappy", 5, 1, 4 * kMiB, false},
    Case{"blosclz 5, byte, air", "air", DeviceCodec::blosclz, "blosclz", 5, 1, 4 * kMiB, false},
};

/// Raw streams need no decoder, and are left out.
void add_blosc_streams(const Case& test, ConstBytes values, std::vector<Sample>& samples) {
  const std::size_t typesize = std::string_view(test.field) == "cells" ? 2 : 4;
  Data chunk(values.size() + BLOSC_MAX_OVERHEAD);
  chunk.resize(blosc_compress_ctx(test.level, test.shuffle, typesize, values.size(), values.data(),
                                  chunk.data(), chunk.size(), test.blosc, 0, 1));
  const BloscHeader header = parse_blosc_header(chunk, chunk.size());
  const std::uint32_t count = header.stream_count(header.block_size);
  for (const ByteRange block : parse_blosc_table(header, chunk)) {
    std::array<StreamSpan, kMaxSplits> spans{};
    if (!split_blosc_block(&chunk[block.offset], block.size, count, spans.data())) continue;
    for (const auto [offset, size] : std::span(spans).first(count)) {
      const std::uint8_t* stream = &chunk[block.offset + offset];
      if (size < header.block_size / count)
        samples.push_back({{stream, stream + size}, header.block_size / count});
    }
  }
}

std::vector<Sample> make_samples(const Case& test, const std::filesystem::path& fields) {
  Data values(std::filesystem::file_size(fields / test.field));
  std::ifstream(fields / test.field).read(reinterpret_cast<char*>(values.data()), values.size());
  std::vector<Sample> samples;
  for (ConstBytes left = values; left.size() >= test.chunk_size;
       left = left.subspan(test.chunk_size)) {
    const ConstBytes chunk = left.first(test.chunk_size);
    if (test.blosc != nullptr) {
      add_blosc_streams(test, chunk, samples);
    } else {
      samples.push_back({reference_encode(test.codec, test.level, chunk), chunk.size()});
    }
  }
  return samples;
}

/// The median of five runs after a warm-up.
double milliseconds_of(const std::function<void()>& launch) {
  std::array<double, 6> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    launch();
    cuda::check(cudaDeviceSynchronize(), "decode");
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin() + 1, times.end());
  return times[3];
}

bool is_correct(const GpuBatch& batch, std::span<const Data> expected) {
  const auto results = batch.download();
  for (std::size_t i = 0; i < results.statuses.size(); ++i) {
    if (results.statuses[i] != 0 ||
        !std::ranges::equal(batch.values_of(results, i), expected[i % expected.size()]))
      return false;
  }
  return results.guards_intact;
}

bool race(const cuda::Gpu& gpu, const cuda::Nvcomp* nvcomp, const Case& test,
          const std::filesystem::path& fields) {
  const std::vector<Sample> samples = make_samples(test, fields);
  std::vector<Data> expected;
  expected.reserve(samples.size());
  for (const auto& [stream, size] : samples)
    expected.push_back(reference_decode(test.codec, stream, size).value());
  bool passed = true;
  for (const std::size_t total : {64 * kMiB, 2 * kGiB}) {
    const std::size_t count = total / samples.front().capacity;
    GpuBatch batch(gpu, samples, count, false);
    const auto of_output = [&](Bytes scratch) {
      return static_cast<double>(scratch.size()) / static_cast<double>(total);
    };
    const auto rate = [&](double time) { return static_cast<double>(total) / time / 1e6; };
    bool met = true;
    const auto time_natively = [&](const char* form, const DecodeLoad& load, double most_scratch) {
      const Bytes scratch = batch.prepare(decode::scratch_size(load));
      const double time = milliseconds_of([&] {
        cuda::check(cuda::launch_decode(load, batch.table(), scratch, nullptr), "decode");
      });
      met &= is_correct(batch, expected) && of_output(scratch) <= most_scratch;
      std::cout << std::format("  {} {:7.2f} ms {:5.0f} GB/s, scratch {:.2f}", form, time,
                               rate(time), of_output(scratch));
      return time;
    };
    std::cout << std::format("{:26}{:5} MiB", test.name, total / kMiB);
    const DecodeLoad load = batch.load(test.codec, decode::splitting_of(test.codec));
    double native = time_natively("whole", batch.load(test.codec, {}), 1);
    if (load.split.count > 0) native = time_natively("split", load, 3.25);
    if (nvcomp != nullptr && test.codec != DeviceCodec::blosclz) {
      const Bytes scratch = batch.prepare(nvcomp->scratch_size(test.codec, load.all, nullptr) + 1);
      const double peer = milliseconds_of(
          [&] { nvcomp->decode(test.codec, batch.table(), count, scratch, nullptr); });
      std::cout << std::format("  nvCOMP {:7.2f} ms {:5.0f} GB/s, scratch {:.2f}  {:5.1f}x", peer,
                               rate(peer), of_output(scratch), peer / native);
      met &= !test.targeted || peer / native >= (total < kGiB ? 2 : 1);
    }
    std::cout << (met ? "\n" : "  FAILED\n") << std::flush;
    passed &= met;
  }
  return passed;
}

}  // namespace
}  // namespace zj::test

int main(int count, char** arguments) try {
  using namespace zj;
  if (count < 2) throw std::invalid_argument("usage: race_nvcomp FIELDS [NVCOMP_LIBRARY]");
  const cuda::Gpu gpu(0);
  const cuda::Gpu::Scope scope(gpu);
  const auto nvcomp = count > 2 ? std::make_unique<cuda::Nvcomp>(arguments[2]) : nullptr;
  bool passed = true;
  for (const auto& test : test::kCases) passed &= test::race(gpu, nvcomp.get(), test, arguments[1]);
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
