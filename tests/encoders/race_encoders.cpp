// Checks the native encoders on a GPU against their host form and the reference libraries, and then
// times them beside nvCOMP's, with the input already on the GPU.
//
//   race_encoders [NVCOMP_LIBRARY]
//   race_encoders --small             only a short check, for compute-sanitizer
//   race_encoders LAYOUT FIELD        only that row, by its two names, for a profiler

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <iostream>

#include "fields.hpp"
#include "gpu/cuda/encoders.hpp"
#include "gpu/cuda/nvcomp.hpp"
#include "gpu/cuda/runtime.hpp"
#include "judge.hpp"
#include "samples.hpp"

namespace zj::test {
namespace {

constexpr std::size_t kFieldSize = 2 * kMiB;
constexpr std::size_t kGuard = 64;
constexpr std::uint8_t kPattern = 0xC3;

void copy(void* to, const void* from, std::size_t size) {
  cuda::check(cudaMemcpy(to, from, size, cudaMemcpyDefault), "copy");
}

template <class T>
std::vector<T> fetch(const T* from, std::size_t count) {
  std::vector<T> values(count);
  copy(values.data(), from, count * sizeof(T));
  return values;
}

/// Hands out parts of one allocation, each full of a pattern and followed by a guard.
class Memory {
 public:
  Memory(const cuda::Gpu& gpu, std::size_t size) : memory_(gpu.allocate(size)), size_(size) {}

  void reset() { used_ = 0; }

  Bytes take(std::size_t size) {
    const Bytes part(memory_.get() + used_, size);
    used_ += round_up<std::size_t>(size + kGuard, 256);
    if (used_ > size_) throw std::length_error("the program's GPU memory is used up");
    cuda::check(cudaMemset(part.data(), kPattern, size + kGuard), "fill");
    return part;
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    const Bytes part = take(values.size() * sizeof(T));
    copy(part.data(), static_cast<const void*>(values.data()), part.size());
    return reinterpret_cast<T*>(part.data());
  }

 private:
  Allocation memory_;
  std::size_t size_;
  std::size_t used_ = 0;
};

bool is_pattern(ConstBytes bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == kPattern; });
}

/// Several copies of some inputs on the GPU, one after another, so that they have any alignment.
class Batch {
 public:
  /// `room(size)` is that of an output.
  Batch(Memory& memory, std::span<const Data> inputs, std::size_t copies,
        const std::function<std::size_t(std::size_t)>& room) {
    memory.reset();
    Data once;
    for (const Data& values : inputs) {
      once.insert(once.end(), values.begin(), values.end());
      places_.push_back({.offset = span_, .size = room(values.size())});
      span_ += places_.back().size + kGuard;
    }
    const Bytes all = memory.take(copies * once.size());
    copy(all.data(), once.data(), once.size());
    for (std::size_t done = once.size(); done < all.size(); done *= 2) {
      copy(&all[done], all.data(), std::min(done, all.size() - done));
    }
    outputs_ = memory.take(copies * span_);
    std::vector<const std::uint8_t*> starts;
    std::vector<std::size_t> sizes;
    std::vector<std::uint8_t*> outputs;
    for (std::size_t i = 0; i < copies * inputs.size(); ++i) {
      starts.push_back(all.data() + load_.total);
      load_.add(sizes.emplace_back(inputs[i % inputs.size()].size()));
      outputs.push_back(&outputs_[(i / inputs.size() * span_) + places_[i % inputs.size()].offset]);
    }
    table_ = {.inputs = memory.upload(starts),
              .input_sizes = memory.upload(sizes),
              .outputs = memory.upload(outputs),
              .output_sizes = memory.upload(std::vector<std::size_t>(load_.count)),
              .statuses = memory.upload(std::vector<std::int32_t>(load_.count, -1))};
  }

  [[nodiscard]] const EncodeTable& table() const { return table_; }
  [[nodiscard]] const StreamLoad& load() const { return load_; }

  [[nodiscard]] double percent_stored() const {
    double sum = 0;
    for (const auto size : fetch(table_.output_sizes, load_.count))
      sum += static_cast<double>(size);
    return 100 * sum / static_cast<double>(load_.total);
  }

  /// It decodes the last copy, and compares the sizes of the others. `expected` may be empty.
  [[nodiscard]] std::string fault(DeviceCodec codec, std::span<const Data> inputs,
                                  std::span<const Data> expected, Bytes scratch) const {
    if (!is_pattern(fetch(scratch.data() + scratch.size(), kGuard)))
      return "the scratch overflowed";
    const auto statuses = fetch(table_.statuses, load_.count);
    const auto sizes = fetch(table_.output_sizes, load_.count);
    const Data last = fetch(outputs_.last(span_).data(), span_);
    for (std::size_t i = 0; i < load_.count; ++i) {
      const std::size_t index = i % inputs.size();
      const auto fault_in_stream = [&]() -> std::string_view {
        if (statuses[i] != 0 || sizes[i] > places_[index].size) return "it was not encoded";
        if (sizes[i] != sizes[index]) return "the copies differ";
        if (i + inputs.size() < load_.count) return "";
        if (!is_pattern(ConstBytes(last).subspan(places_[index].end(), kGuard)))
          return "the output overflowed";
        const auto stream = ConstBytes(last).subspan(places_[index].offset, sizes[i]);
        if (const auto found = fault_of(codec, stream, inputs[index]); !found.empty()) return found;
        const bool same = expected.empty() || std::ranges::equal(stream, expected[index]);
        return same ? "" : "it decodes, but is not the host's";
      };
      if (const auto found = fault_in_stream(); !found.empty())
        return std::format("stream {} of {} bytes: {}", i, inputs[index].size(), found);
    }
    return "";
  }

 private:
  /// Of the outputs of one copy, which have `span_` bytes together.
  std::vector<ByteRange> places_;
  std::size_t span_ = 0;
  Bytes outputs_;
  EncodeTable table_{};
  StreamLoad load_;
};

bool report(const std::string& line, const std::string& fault) {
  std::cout << line << (fault.empty() ? "" : "  FAILED: ") << fault << '\n' << std::flush;
  return fault.empty();
}

bool check(Memory& memory, const encode::Options& options, bool small) {
  std::mt19937 random(options.effort);
  std::vector<Data> inputs(small ? kTextures : 8 * kTextures);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::size_t size = any_scale(small ? 9000 : 200000, random);
    inputs[i] = make_values(i % kTextures, size, random);
  }
  for (const std::size_t size : {0, 1, 13}) inputs.emplace_back(size, 7);
  Data& mixed = inputs.emplace_back();
  for (const int texture : {7, 5, 4, 0, 2, 6, 1}) {
    const Data more = make_values(texture, small ? 20001 : 100001, random);
    mixed.insert(mixed.end(), more.begin(), more.end());
  }
  const Data again(mixed.begin() + 7, mixed.begin() + 30000);
  mixed.insert(mixed.end(), again.begin(), again.end());
  const Batch batch(memory, inputs, small ? 1 : 20,
                    [&](std::size_t size) { return encode::output_bound(options.codec, size); });
  const Bytes scratch = memory.take(encode::scratch_size(options, batch.load()));
  cuda::check(cuda::launch_encode(options, batch.load(), batch.table(), scratch, nullptr),
              "encode");
  return report(std::format("{}, effort {}: {} streams checked", name_of(options.codec),
                            options.effort, batch.load().count),
                batch.fault(options.codec, inputs, native_encode(options, inputs), scratch));
}

struct Layout {
  const char* name;
  DeviceCodec codec;
  encode::Level level;
  Shuffle shuffle;
  std::size_t stream_size;
  /// Whether each byte of an element has a stream of its own, as in Blosc.
  bool split = false;
  std::size_t total = 256 * kMiB;

  [[nodiscard]] std::vector<Data> inputs(const Field& field) const {
    return cut(shuffled(field, shuffle, stream_size * (split ? field.typesize : 1)), stream_size);
  }
};

constexpr encode::Level kBloscBits{.value = 3, .of_blosc = true, .shuffle = Shuffle::bit};
constexpr std::array kLayouts{
    Layout{"zstd 3, 2 MiB", DeviceCodec::zstd, {3}, Shuffle::none, kFieldSize},
    Layout{"zstd 3, 2 MiB, 32 MiB in all",
           DeviceCodec::zstd,
           {3},
           Shuffle::none,
           kFieldSize,
           false,
           32 * kMiB},
    Layout{"Blosc zstd 3, bit, 32 KiB", DeviceCodec::zstd, kBloscBits, Shuffle::bit, 32 * kKiB},
    Layout{"Blosc lz4, byte, 16 KiB", DeviceCodec::lz4, {1}, Shuffle::byte, 16 * kKiB, true},
    Layout{"Blosc lz4, byte, 128 KiB", DeviceCodec::lz4, {1}, Shuffle::byte, 128 * kKiB, true},
    Layout{"Blosc zstd 3, bit, 128 KiB", DeviceCodec::zstd, kBloscBits, Shuffle::bit, 128 * kKiB},
    Layout{"lz4, 2 MiB", DeviceCodec::lz4, {1}, Shuffle::none, kFieldSize},
    Layout{"Deflate 4, byte, 2 MiB", DeviceCodec::deflate, {4}, Shuffle::byte, kFieldSize},
    Layout{"Deflate 6, 2 MiB", DeviceCodec::deflate, {6}, Shuffle::none, kFieldSize},
    Layout{"zstd 3, 4 KiB", DeviceCodec::zstd, {3}, Shuffle::none, 4 * kKiB, false, 64 * kMiB},
};

/// The times between marks in the default stream.
class Stopwatch {
 public:
  Stopwatch() { mark(""); }

  void mark(const char* name) {
    cudaEvent_t event = nullptr;
    cuda::check(cudaEventCreate(&event), "create an event");
    marks_.emplace_back(name, event);
    cuda::check(cudaEventRecord(event, nullptr), "mark");
  }

  [[nodiscard]] std::string describe(const Batch& batch) const {
    cuda::check(cudaDeviceSynchronize(), "encode");
    std::string passes;
    double total = 0;
    for (std::size_t i = 1; i < marks_.size(); ++i) {
      float time = 0;
      cuda::check(cudaEventElapsedTime(&time, marks_[i - 1].second.get(), marks_[i].second.get()),
                  "time");
      passes += std::format("  {} {:5.2f}", marks_[i].first, time);
      total += time;
    }
    return std::format("{:5.0f} GB/s {:6.2f}%  ms:{}",
                       static_cast<double>(batch.load().total) / total / 1e6,
                       batch.percent_stored(), passes);
  }

 private:
  std::vector<std::pair<const char*, cuda::Event>> marks_;
};

bool race(Memory& memory, const Layout& layout, const Field& field) {
  const std::vector<Data> inputs = layout.inputs(field);
  encode::Level level = layout.level;
  if (layout.shuffle == Shuffle::none) level.element_size = field.typesize;
  const encode::Options options = encode::options_of(layout.codec, level);
  const Batch batch(memory, inputs, layout.total / kFieldSize, [&](std::size_t size) {
    return round_up<std::size_t>(encode::output_bound(layout.codec, size), 16);
  });
  const Bytes scratch = memory.take(encode::scratch_size(options, batch.load()));
  const auto launch = [&](const std::function<void(const char*)>& launched) {
    cuda::check(
        cuda::launch_encode(options, batch.load(), batch.table(), scratch, nullptr, launched),
        "encode");
  };
  launch([](const char*) {});
  Stopwatch watch;
  launch([&](const char* pass) { watch.mark(pass); });
  const std::string times = watch.describe(batch);
  return report(std::format("{:30}{:11}{}", layout.name, field.name, times),
                batch.fault(layout.codec, inputs, {}, scratch));
}

void race_nvcomp(Memory& memory, const cuda::Nvcomp& nvcomp, const Layout& layout,
                 const Field& field) {
  const StreamLoad load{.count = layout.total / layout.stream_size,
                        .largest = layout.stream_size,
                        .total = layout.total};
  const EncodeNeeds needs = nvcomp.encode_needs(layout.codec, load, nullptr);
  const Batch batch(memory, layout.inputs(field), layout.total / kFieldSize,
                    [&](std::size_t) { return round_up<std::size_t>(needs.output_size, 16); });
  const Bytes scratch = memory.take(needs.scratch_size);
  nvcomp.encode(layout.codec, batch.table(), load, scratch, nullptr);
  Stopwatch watch;
  nvcomp.encode(layout.codec, batch.table(), load, scratch, nullptr);
  watch.mark("nvCOMP");
  report(std::format("{:30}{:11}{}", layout.name, field.name, watch.describe(batch)), "");
}

bool run(std::string_view argument) {
  const bool small = argument == "--small";
  const cuda::Gpu gpu(0);
  const cuda::Gpu::Scope scope(gpu);
  Memory memory(gpu, small ? 8 * kMiB : 4 * kGiB);
  bool passed = true;
  for (const DeviceCodec codec : kEncodedCodecs) {
    passed &= check(memory, {.codec = codec, .effort = 2}, small);
    if (!small) passed &= check(memory, {.codec = codec, .effort = 8, .strides = {4096}}, small);
  }
  if (small) return passed;
  const std::vector<Field> fields = make_fields(kFieldSize);
  for (const Layout& layout : kLayouts) {
    for (const Field& field : fields) passed &= race(memory, layout, field);
  }
  report("The native encoders are done.", passed ? "" : "see above");
  if (argument.empty()) return passed;
  const cuda::Nvcomp nvcomp{std::string(argument)};
  for (const std::size_t layout : {0, 2, 3}) {
    for (const Field& field : fields) race_nvcomp(memory, nvcomp, kLayouts.at(layout), field);
  }
  return passed;
}

bool run_one(std::string_view layout_name, std::string_view field_name) {
  const std::vector<Field> fields = make_fields(kFieldSize);
  const auto* layout = std::ranges::find(kLayouts, layout_name, &Layout::name);
  const auto field = std::ranges::find(fields, field_name, &Field::name);
  if (layout == kLayouts.end() || field == fields.end()) return report("", "there is no such row");
  const cuda::Gpu gpu(0);
  const cuda::Gpu::Scope scope(gpu);
  Memory memory(gpu, 2 * kGiB);
  return race(memory, *layout, *field);
}

}  // namespace
}  // namespace zj::test

int main(int count, char** arguments) try {
  if (count > 2) return zj::test::run_one(arguments[1], arguments[2]) ? 0 : 1;
  return zj::test::run(count > 1 ? arguments[1] : "") ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
