// Damages streams that are long enough to be split, and decodes each on the GPU both split and
// whole. The two must agree in status, size and bytes, and write nothing but outputs and scratch.
//
//   mutate_long_on_gpu DAMAGED_STREAMS_IN_ALL [SEED]

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <future>
#include <iostream>

#include "gpu/cuda/decoders.hpp"
#include "gpu/cuda/runtime.hpp"
#include "gpu/kernels/decode/decoders.hpp"
#include "mutate_kernels.hpp"
#include "samples.hpp"

namespace zj::test {
namespace {

constexpr std::size_t kGuard = 256;
constexpr std::size_t kLargestBatch = 4096;
/// Samples are up to this much longer than the least size that is split.
constexpr std::size_t kSpread = 16 * kKiB;
constexpr std::uint32_t kLongestSplice = 5000;
/// One more stream for so many stays valid, and must be decoded.
constexpr std::size_t kDamagedPerValid = 32;

/// Memory on the GPU that only grows.
class Buffer {
 public:
  explicit Buffer(const cuda::Gpu& gpu) : gpu_(gpu) {}

  std::uint8_t* untouched(std::size_t size) {
    cuda::check(cudaMemset(reserve(size), kUntouched, size), "fill");
    return memory_.get();
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    const std::size_t size = values.size() * sizeof(T);
    const void* from = static_cast<const void*>(values.data());
    cuda::check(cudaMemcpy(reserve(size), from, size, cudaMemcpyDefault), "copy");
    return reinterpret_cast<T*>(memory_.get());
  }

  std::uint8_t* reserve(std::size_t size) {
    if (size > size_) memory_ = gpu_.allocate(size_ = size + (size / 16));
    return memory_.get();
  }

 private:
  const cuda::Gpu& gpu_;
  Allocation memory_;
  std::size_t size_ = 0;
};

template <class T>
std::vector<T> fetch(const T* from, std::size_t count) {
  std::vector<T> values(count);
  cuda::check(cudaMemcpy(values.data(), from, count * sizeof(T), cudaMemcpyDefault), "decode");
  return values;
}

/// The first sample of each texture has only that one. Later ones change texture on the way.
Sample make_long_sample(DeviceCodec codec, std::size_t index, std::uint32_t seed) {
  std::mt19937 random(seed);
  const std::size_t size = decode::splitting_of(codec).least_size + (random() % kSpread);
  Data values;
  for (std::size_t texture = index; values.size() < size; texture = random()) {
    const std::size_t left = size - values.size();
    const std::size_t part = index < kTextures ? left : std::min(left, 1 + (random() % size));
    const Data more = make_values(static_cast<int>(texture % kTextures), part, random);
    values.insert(values.end(), more.begin(), more.end());
  }
  const int setting = static_cast<int>(random() % setting_count(codec));
  return {.stream = reference_encode(codec, setting, values), .capacity = size};
}

/// Leaves the addresses to the caller.
Damage draw_damage(std::uint32_t size, std::mt19937& random) {
  // Headers lie near the start, and zstd's bit streams begin at the end.
  const auto place = [&random](std::uint32_t limit) -> std::uint32_t {
    const std::size_t near = any_scale(limit - 1, random);
    return std::array<std::size_t, 3>{near, limit - 1 - near, random() % limit}.at(random() % 3);
  };
  Damage damage{.at = place(size)};
  const std::uint32_t span =
      std::min<std::uint32_t>(1 + any_scale(kLongestSplice - 1, random), size - damage.at);
  damage.filling = std::array<std::size_t, 4>{0, 255, random() % 256, random()}.at(random() % 4);
  const std::size_t kind = random() % 10;
  if (kind == 0) damage.removed = size - damage.at;
  if (kind >= 1 && kind <= 4) damage.removed = span;
  if (kind >= 2 && kind <= 5) damage.inserted = span;
  damage.size = size - damage.removed + damage.inserted;
  if (kind > 5) damage.flip_count = 1 + any_scale(Damage::kMostFlips - 1, random);
  for (std::uint32_t i = 0; i < damage.flip_count; ++i) {
    damage.flipped_bits[i] = (8 * place(size)) + (random() % 8);
  }
  return damage;
}

/// One of the two ways to decode a batch, with its memory.
class Decoding {
 public:
  explicit Decoding(const cuda::Gpu& gpu)
      : slots_(gpu), outputs_(gpu), sizes_(gpu), statuses_(gpu), scratch_(gpu) {}

  /// `table` has the inputs and the capacities.
  SlottedResults run(const DecodeLoad& load, StreamTable table, std::size_t slot_size) {
    const std::size_t count = load.all.count;
    std::uint8_t* slots = slots_.untouched(count * slot_size);
    std::vector<std::uint8_t*> outputs(count);
    for (std::size_t i = 0; i < count; ++i)
      outputs[i] = slots + (i * slot_size) + kGuard + (i % 17);
    table.outputs = outputs_.upload(outputs);
    table.decoded_sizes =
        reinterpret_cast<std::size_t*>(sizes_.untouched(count * sizeof(std::size_t)));
    table.statuses =
        reinterpret_cast<std::int32_t*>(statuses_.untouched(count * sizeof(std::int32_t)));
    const std::size_t size = decode::scratch_size(load);
    // The scratch itself keeps what the last batch left there, as it does in a read.
    scratch_used_ = {scratch_.reserve(size + (2 * kGuard)) + kGuard, size};
    for (std::uint8_t* guard : guards()) cuda::check(cudaMemset(guard, kUntouched, kGuard), "fill");
    cuda::check(cuda::launch_decode(load, table, scratch_used_, nullptr), "decode");
    return {.table = table, .slots = slots};
  }

  [[nodiscard]] Bytes scratch() const { return scratch_used_; }
  [[nodiscard]] bool kept_to_its_scratch() const {
    return std::ranges::all_of(guards(), [](const std::uint8_t* guard) {
      return fetch(guard, kGuard) == Data(kGuard, kUntouched);
    });
  }

 private:
  [[nodiscard]] std::array<std::uint8_t*, 2> guards() const {
    return {scratch_used_.data() - kGuard, scratch_used_.data() + scratch_used_.size()};
  }

  Buffer slots_;
  Buffer outputs_;
  Buffer sizes_;
  Buffer statuses_;
  Buffer scratch_;
  Bytes scratch_used_;
};

class Campaign {
 public:
  Campaign(const cuda::Gpu& gpu, DeviceCodec codec, std::size_t samples, std::uint32_t seed)
      : gpu_(gpu), codec_(codec), random_(seed) {
    std::vector<std::future<Sample>> made;
    while (made.size() < samples) {
      made.push_back(std::async(std::launch::async, make_long_sample, codec, made.size(),
                                static_cast<std::uint32_t>(random_())));
    }
    for (auto& sample : made) {
      const Data& stream = samples_.emplace_back(sample.get()).stream;
      valid_.push_back(valid_memory_.emplace_back(gpu).upload(stream));
      input_slot_ = std::max(input_slot_, stream.size() + kLongestSplice + kGuard);
    }
  }

  /// Returns whether all went well.
  bool run(std::size_t count) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t left = count; left > 0; left -= std::min(left, kLargestBatch)) {
      try_batch(std::min(left, kLargestBatch));
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::cout << std::format(
                     "{:8} {} damaged streams of {} KiB in {:.1f} s: {} refused, {} split to the "
                     "end, {} wrong\n",
                     name_of(codec_), count, least_size_ / kKiB, took.count(), refused_, split_,
                     wrong_)
              << std::flush;
    // Declining every stream would agree with decoding it whole.
    return wrong_ == 0 && 2 * valid_split_ > valid_count_;
  }

 private:
  void try_batch(std::size_t damaged) {
    const std::size_t count = damaged + ceil_div(damaged, kDamagedPerValid);
    const auto slot_size = round_up<std::size_t>(least_size_ + kSpread + (3 * kGuard), 16);
    std::uint8_t* input_slots = input_slots_.reserve(count * input_slot_);
    DecodeLoad split{.codec = codec_};
    split.splitting.least_grown_size = 0;  // or noise would be decoded whole both times
    DecodeLoad whole{.codec = codec_, .splitting = {}};
    std::vector<Damage> damages;
    std::vector<const std::uint8_t*> inputs;
    std::vector<std::size_t> sizes;
    std::vector<std::size_t> capacities;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t index = random_() % samples_.size();
      const auto size = static_cast<std::uint32_t>(samples_[index].stream.size());
      Damage& damage =
          damages.emplace_back(i < damaged ? draw_damage(size, random_) : Damage{.size = size});
      damage.from = valid_[index];
      inputs.push_back(damage.to = input_slots + (i * input_slot_) + (random_() % 16));
      sizes.push_back(damage.size);
      const bool resized = i < damaged && random_() % 4 == 0;
      capacities.push_back(resized ? least_size_ + (random_() % kSpread)
                                   : samples_[index].capacity);
      split.add(capacities.back(), damage.size);
      whole.add(capacities.back(), damage.size);
    }
    if (split.split.count != count) throw std::logic_error("a sample is too short to be split");

    cuda::check(launch_damage(damages_.upload(damages), count), "damage");
    const StreamTable table{.inputs = inputs_.upload(inputs),
                            .input_sizes = sizes_.upload(sizes),
                            .capacities = capacities_.upload(capacities)};
    std::uint32_t* found = faults_.upload(std::vector<std::uint32_t>(count));
    const SlottedResults one = split_decoding_.run(split, table, slot_size);
    const SlottedResults other = whole_decoding_.run(whole, table, slot_size);
    cuda::check(launch_compare(one, other, slot_size, found, count), "compare");
    judge(damaged, fetch(found, count), fetch(one.table.statuses, count),
          fetch(decode::make_batch(split, table, split_decoding_.scratch()).streams, count));
  }

  void judge(std::size_t damaged, const std::vector<std::uint32_t>& faults,
             const std::vector<std::int32_t>& statuses,
             const std::vector<decode::SplitStream>& streams) {
    if (!split_decoding_.kept_to_its_scratch() || !whole_decoding_.kept_to_its_scratch()) {
      complain("a guard of the scratch is broken");
    }
    for (std::size_t i = 0; i < faults.size(); ++i) {
      const bool valid = i >= damaged;
      if (faults[i] != 0 || (valid && statuses[i] != 0)) {
        complain(std::format("{} stream {} has status {} and faults {:#x}",
                             valid ? "valid" : "damaged", i, statuses[i], faults[i]));
      }
      refused_ += statuses[i] != 0 ? 1 : 0;
      valid_count_ += valid ? 1 : 0;
      (valid ? valid_split_ : split_) += streams[i].declined ? 0 : 1;
    }
    ++batches_;
  }

  void complain(std::string_view what) {
    constexpr std::size_t kMostComplaints = 10;
    if (wrong_++ >= kMostComplaints) return;
    std::cout << std::format("{}, batch {}: {}\n", name_of(codec_), batches_, what);
  }

  const cuda::Gpu& gpu_;
  DeviceCodec codec_;
  std::mt19937 random_;
  std::size_t least_size_ = decode::splitting_of(codec_).least_size;
  std::vector<Sample> samples_;
  std::vector<Buffer> valid_memory_;
  std::vector<const std::uint8_t*> valid_;
  std::size_t input_slot_ = 0;

  Buffer input_slots_{gpu_};
  Buffer damages_{gpu_};
  Buffer inputs_{gpu_};
  Buffer sizes_{gpu_};
  Buffer capacities_{gpu_};
  Buffer faults_{gpu_};
  Decoding split_decoding_{gpu_};
  Decoding whole_decoding_{gpu_};

  std::size_t batches_ = 0;
  std::size_t refused_ = 0;
  std::size_t split_ = 0;
  std::size_t valid_count_ = 0;
  std::size_t valid_split_ = 0;
  std::size_t wrong_ = 0;
};

}  // namespace
}  // namespace zj::test

int main(int count, char** arguments) try {
  using namespace zj;
  if (count != 2 && count != 3) {
    throw std::invalid_argument("usage: mutate_long_on_gpu DAMAGED_STREAMS_IN_ALL [SEED]");
  }
  const auto seed = static_cast<std::uint32_t>(count == 3 ? std::stoul(arguments[2]) : 1);
  std::vector<DeviceCodec> codecs;
  for (std::size_t i = 0; i < kDeviceCodecs; ++i) {
    const auto codec = static_cast<DeviceCodec>(i);
    decode::with_split_format(codec, [&](auto /*format*/) { codecs.push_back(codec); });
  }
  const auto streams = ceil_div<std::size_t>(std::stoul(arguments[1]), codecs.size());
  const cuda::Gpu gpu(0);
  const cuda::Gpu::Scope scope(gpu);
  bool passed = true;
  for (const DeviceCodec codec : codecs) {
    passed &= test::Campaign(gpu, codec, std::min<std::size_t>(streams, 128), seed).run(streams);
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
