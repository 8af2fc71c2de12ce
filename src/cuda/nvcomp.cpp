#include "cuda/nvcomp.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <sstream>

#include "base/error.hpp"

namespace zj::cuda {
namespace {

// One build serves both major versions, whose headers clash, so the parts of the binary interface
// that are used are declared here. Every codec's options have this size, and in both versions
// zeros after the backend are the defaults.
struct Options {
  /// The CUDA kernels. Blackwell's engine would report success for corrupt LZ4.
  std::int32_t backend = 2;
  std::array<char, 60> rest{};
};

struct Properties {
  std::uint32_t version;
  std::uint32_t runtime_version;
};

struct Alignments {
  std::size_t input;
  std::size_t output;
  std::size_t scratch;
};

using GetProperties = int (*)(Properties*);
using GetAlignments = int (*)(Options, Alignments*);
using GetScratch5 = int (*)(std::size_t, std::size_t, Options, std::size_t*, std::size_t);
using GetScratch6 = int (*)(std::size_t, std::size_t, Options, std::size_t*, std::size_t,
                            cudaStream_t);
using Decompress = int (*)(const std::uint8_t* const*, const std::size_t*, const std::size_t*,
                           std::size_t*, std::size_t, void*, std::size_t, std::uint8_t* const*,
                           Options, std::int32_t*, cudaStream_t);

/// In the order of `DeviceCodec`.
constexpr std::array kNames{"LZ4", "Snappy", "Deflate", "Zstd"};

void check(int status, const char* codec, const char* action) {
  if (status != 0) {
    fail(ErrorCode::device, "nvCOMP's {} decoder cannot {} (status {})", codec, action, status);
  }
}

}  // namespace

Nvcomp::Nvcomp(const std::string& paths) {
  std::istringstream candidates(paths + ":libnvcomp.so.6:libnvcomp.so.5");
  std::string problems;
  for (std::string path; std::getline(candidates, path, ':');) {
    if (path.empty()) continue;
    try {
      bind(path);
      return;
    } catch (const Error& error) {
      problems += (problems.empty() ? "" : "; ") + std::string(error.what());
    }
  }
  fail(ErrorCode::device,
       "nvCOMP 5 or 6 could not be loaded; install nvidia-libnvcomp-cu12 or -cu13 ({})", problems);
}

void Nvcomp::bind(const std::string& path) {
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message per thread
  if (library == nullptr) throw Error(ErrorCode::device, ::dlerror());
  const auto symbol = [&](const std::string& name) {
    void* found = ::dlsym(library, name.c_str());
    if (found == nullptr) fail(ErrorCode::device, "{} lacks {}", path, name);
    return found;
  };

  Properties properties{};
  reinterpret_cast<GetProperties>(symbol("nvcompGetProperties"))(&properties);
  major_ = properties.version / 1000;
  version_ =
      std::format("{}.{}.{}", major_, properties.version / 100 % 10, properties.version % 100);
  if (major_ != 5 && major_ != 6) fail(ErrorCode::device, "{} is version {}", path, version_);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (std::cmp_greater(properties.runtime_version / 1000, driver / 1000)) {
    fail(ErrorCode::device, "{} is built for CUDA {}, and the driver supports CUDA {}", path,
         properties.runtime_version / 1000, driver / 1000);
  }

  for (std::size_t codec = 0; codec < kDeviceCodecs; ++codec) {
    const char* name = kNames.at(codec);
    const std::string prefix = std::format("nvcompBatched{}Decompress", name);
    Alignments needs{};
    check(reinterpret_cast<GetAlignments>(symbol(prefix + "GetRequiredAlignments"))({}, &needs),
          name, "tell its alignments");
    // Frames are decoded side by side, so an output may start at any byte.
    if (needs.input > 16 || needs.output > 1 || needs.scratch > Arena::kAlignment) {
      fail(ErrorCode::device, "the {} decoder of {} needs unusual alignments", name, path);
    }
    decoders_.at(codec) = {
        .name = name,
        .scratch_size = symbol(prefix + (major_ == 5 ? "GetTempSizeAsync" : "GetTempSize")),
        .decode = symbol(prefix + "Async"),
        .input_alignment = std::max<std::size_t>(needs.input, 1)};
  }
}

std::size_t Nvcomp::input_alignment(DeviceCodec codec) const {
  return decoder(codec).input_alignment;
}

std::size_t Nvcomp::scratch_size(DeviceCodec codec, DecodeLoad load, cudaStream_t stream) const {
  const Decoder& calls = decoder(codec);
  std::size_t size = 0;
  check(major_ == 5 ? reinterpret_cast<GetScratch5>(calls.scratch_size)(load.count, load.largest,
                                                                        {}, &size, load.total)
                    : reinterpret_cast<GetScratch6>(calls.scratch_size)(
                          load.count, load.largest, {}, &size, load.total, stream),
        calls.name, "size its scratch");
  return size;
}

void Nvcomp::decode(DeviceCodec codec, const StreamTable& streams, std::size_t count, Bytes scratch,
                    cudaStream_t stream) const {
  const Decoder& calls = decoder(codec);
  check(reinterpret_cast<Decompress>(calls.decode)(
            streams.inputs, streams.input_sizes, streams.capacities, streams.decoded_sizes, count,
            scratch.data(), scratch.size(), streams.outputs, {}, streams.statuses, stream),
        calls.name, "start");
}

}  // namespace zj::cuda
