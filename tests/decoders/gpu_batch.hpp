#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/cuda/runtime.hpp"
#include "gpu/device.hpp"
#include "samples.hpp"

namespace zj::test {

/// Streams in GPU memory, with guard bytes around every output and around the scratch.
class GpuBatch {
 public:
  /// Takes the samples in turn, and again from the first, until it has `count`. With `skewed`,
  /// inputs and outputs start at every alignment.
  GpuBatch(const cuda::Gpu& gpu, std::span<const Sample> samples, std::size_t count, bool skewed);

  [[nodiscard]] const StreamTable& table() const { return table_; }
  [[nodiscard]] DecodeLoad load(DeviceCodec codec, decode::Splitting splitting) const;
  /// Fills the outputs and the results with a pattern, and returns new scratch.
  Bytes prepare(std::size_t scratch_size);

  struct Results {
    std::vector<std::int32_t> statuses;
    std::vector<std::size_t> sizes;
    Data outputs;
    bool guards_intact;
  };
  [[nodiscard]] Results download() const;
  [[nodiscard]] ConstBytes values_of(const Results& results, std::size_t stream) const;

 private:
  template <class T>
  T* upload(const std::vector<T>& values);

  const cuda::Gpu& gpu_;
  std::vector<Allocation> memory_;
  std::vector<ByteRange> places_;
  std::vector<std::size_t> input_sizes_;
  StreamTable table_{};
  Bytes outputs_;
  Allocation guarded_scratch_;
  std::size_t scratch_size_ = 0;
};

}  // namespace zj::test
