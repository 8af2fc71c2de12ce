#include "gpu_batch.hpp"

#include <algorithm>

namespace zj::test {
namespace {

constexpr std::size_t kGuard = 256;
constexpr std::uint8_t kPattern = 0xC3;

void copy(void* to, const void* from, std::size_t size) {
  cuda::check(cudaMemcpy(to, from, size, cudaMemcpyDefault), "copy");
}

void poison(void* memory, std::size_t size) {
  cuda::check(cudaMemset(memory, kPattern, size), "fill");
}

template <class T>
std::vector<T> fetch(const T* from, std::size_t count) {
  std::vector<T> values(count);
  copy(values.data(), from, count * sizeof(T));
  return values;
}

bool is_pattern(ConstBytes bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == kPattern; });
}

}  // namespace

template <class T>
T* GpuBatch::upload(const std::vector<T>& values) {
  const std::size_t size = values.size() * sizeof(T);
  std::uint8_t* to = memory_.emplace_back(gpu_.allocate(size)).get();
  copy(to, static_cast<const void*>(values.data()), size);
  return reinterpret_cast<T*>(to);
}

GpuBatch::GpuBatch(const cuda::Gpu& gpu, std::span<const Sample> samples, std::size_t count,
                   bool skewed)
    : gpu_(gpu) {
  Data once;
  std::vector<std::size_t> starts;
  for (const Sample& sample : samples) {
    starts.push_back(round_up<std::size_t>(once.size(), skewed ? 1 : 16));
    once.resize(starts.back());
    once.insert(once.end(), sample.stream.begin(), sample.stream.end());
  }
  once.resize(round_up<std::size_t>(once.size() + kReadSlack, 16));
  std::vector<const std::uint8_t*> inputs;
  std::vector<std::size_t> capacities;
  // Each turn has its own copy, or the cache would serve them.
  std::uint8_t* turns =
      memory_.emplace_back(gpu.allocate(ceil_div(count, samples.size()) * once.size())).get();
  std::size_t end = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t index = i % samples.size();
    std::uint8_t* copied = turns + (i / samples.size() * once.size());
    if (index == 0) copy(copied, i == 0 ? once.data() : turns, once.size());
    inputs.push_back(copied + starts[index]);
    input_sizes_.push_back(samples[index].stream.size());
    capacities.push_back(samples[index].capacity);
    places_.push_back({.offset = round_up<std::size_t>(end + kGuard, skewed ? 1 : 16),
                       .size = capacities.back()});
    end = places_.back().end();
  }
  outputs_ = {memory_.emplace_back(gpu.allocate(end + kGuard)).get(), end + kGuard};
  std::vector<std::uint8_t*> outputs;
  outputs.reserve(count);
  for (const ByteRange place : places_) outputs.push_back(outputs_.data() + place.offset);
  table_ = {.inputs = upload(inputs),
            .input_sizes = upload(input_sizes_),
            .outputs = upload(outputs),
            .capacities = upload(capacities),
            .decoded_sizes = upload(std::vector<std::size_t>(count)),
            .statuses = upload(std::vector<std::int32_t>(count))};
}

DecodeLoad GpuBatch::load(DeviceCodec codec, decode::Splitting splitting) const {
  DecodeLoad load{.codec = codec, .splitting = splitting};
  for (std::size_t i = 0; i < places_.size(); ++i) load.add(places_[i].size, input_sizes_[i]);
  return load;
}

Bytes GpuBatch::prepare(std::size_t scratch_size) {
  scratch_size_ = scratch_size;
  guarded_scratch_ = gpu_.allocate(scratch_size + (2 * kGuard));
  poison(guarded_scratch_.get(), scratch_size + (2 * kGuard));
  poison(outputs_.data(), outputs_.size());
  poison(table_.statuses, places_.size() * sizeof(std::int32_t));
  poison(table_.decoded_sizes, places_.size() * sizeof(std::size_t));
  return {guarded_scratch_.get() + kGuard, scratch_size};
}

GpuBatch::Results GpuBatch::download() const {
  Results results{.statuses = fetch(table_.statuses, places_.size()),
                  .sizes = fetch(table_.decoded_sizes, places_.size()),
                  .outputs = fetch(outputs_.data(), outputs_.size())};
  const ConstBytes all = results.outputs;
  bool intact = is_pattern(all.last(kGuard)) && is_pattern(fetch(guarded_scratch_.get(), kGuard)) &&
                is_pattern(fetch(guarded_scratch_.get() + kGuard + scratch_size_, kGuard));
  std::size_t end = 0;
  for (const ByteRange place : places_) {
    intact &= is_pattern(all.subspan(end, place.offset - end));
    end = place.end();
  }
  results.guards_intact = intact;
  return results;
}

ConstBytes GpuBatch::values_of(const Results& results, std::size_t stream) const {
  return ConstBytes(results.outputs)
      .subspan(places_[stream].offset, std::min(places_[stream].size, results.sizes[stream]));
}

}  // namespace zj::test
