// Gives the GPU's native decoders valid streams, and then damaged ones that the host build has
// survived. Each status and each byte must be the host's, which must agree with the reference.
//
//   mutate_on_gpu DAMAGED_STREAMS_PER_CODEC

#include <algorithm>
#include <atomic>
#include <format>
#include <iostream>
#include <thread>

#include "crafted.hpp"
#include "gpu/cuda/decoders.hpp"
#include "gpu_batch.hpp"

namespace zj::test {
namespace {

struct Trials {
  std::vector<Sample> samples;
  std::vector<Decoded> on_host;
  std::size_t disagreements = 0;
};

Trials try_on_host(DeviceCodec codec, std::size_t count, bool damaged) {
  const std::size_t group = damaged ? 20 : 1;
  Trials trials{.samples = std::vector<Sample>(count), .on_host = std::vector<Decoded>(count)};
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> disagreements = 0;
  const auto work = [&] {
    for (std::size_t first = 0; (first = next.fetch_add(group)) < count;) {
      std::mt19937 random(first + (damaged ? 1 : 0));
      const std::size_t turn = first / group % 16;
      const Sample valid = turn % 4 == 1
                               ? craft(codec, random)
                               : make_sample(codec, turn == 0 ? 2 * kMiB : 64 * kKiB, random);
      for (std::size_t i = first; i < std::min(count, first + group); ++i) {
        const auto& [stream, capacity] = trials.samples[i] =
            damaged ? mutate(valid, random) : valid;
        trials.on_host[i] = native_decode(codec, stream, capacity, random());
        if (!disagreement(codec, stream, capacity, trials.on_host[i]).empty()) ++disagreements;
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() < std::thread::hardware_concurrency()) threads.emplace_back(work);
  }
  trials.disagreements = disagreements;
  return trials;
}

bool agrees(GpuBatch& batch, const DecodeLoad& load, const Trials& trials, bool damaged) {
  const std::size_t count = load.all.count;
  const Bytes scratch = batch.prepare(decode::scratch_size(load));
  cuda::check(cuda::launch_decode(load, batch.table(), scratch, nullptr), "decode");
  const auto results = batch.download();
  std::size_t refused = 0;
  std::size_t wrong = trials.disagreements;
  for (std::size_t i = 0; i < count; ++i) {
    const Decoded& expected = trials.on_host[i];
    // Which of two faults is met first depends on the scratch.
    const bool same = expected.status == decode::Status::ok
                          ? results.statuses[i] == 0 &&
                                results.sizes[i] == expected.values.size() &&
                                std::ranges::equal(batch.values_of(results, i), expected.values)
                          : damaged && results.statuses[i] > 0;
    refused += results.statuses[i] != 0 ? 1 : 0;
    wrong += same ? 0 : 1;
  }
  std::cout << std::format("{:8} {:7} {:7} streams, {:7} split: {} refused, {} wrong, guards {}\n",
                           name_of(load.codec), count, damaged ? "damaged" : "valid",
                           load.split.count, refused, wrong,
                           results.guards_intact ? "intact" : "BROKEN")
            << std::flush;
  return wrong == 0 && results.guards_intact;
}

bool try_on_gpu(const cuda::Gpu& gpu, DeviceCodec codec, std::size_t count, bool damaged) {
  const Trials trials = try_on_host(codec, count, damaged);
  GpuBatch batch(gpu, trials.samples, count, true);
  const bool whole = agrees(batch, batch.load(codec, {}), trials, damaged);
  const DecodeLoad split =
      batch.load(codec, {.least_size = eager_splitting(codec).least_size, .window = kGiB});
  return (split.split.count == 0 || agrees(batch, split, trials, damaged)) && whole;
}

}  // namespace
}  // namespace zj::test

int main(int count, char** arguments) try {
  using namespace zj;
  if (count != 2) throw std::invalid_argument("usage: mutate_on_gpu DAMAGED_STREAMS_PER_CODEC");
  const std::size_t streams = std::stoul(arguments[1]);
  const cuda::Gpu gpu(0);
  const cuda::Gpu::Scope scope(gpu);
  bool passed = true;
  for (std::size_t codec = 0; codec < kDeviceCodecs; ++codec) {
    passed &= test::try_on_gpu(gpu, static_cast<DeviceCodec>(codec), streams, true);
    passed &= test::try_on_gpu(gpu, static_cast<DeviceCodec>(codec),
                               ceil_div<std::size_t>(streams, 10), false);
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
