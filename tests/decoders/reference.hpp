// The formats' own libraries, by which the native decoders are judged.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/types.hpp"
#include "gpu/kernels/decode/on_host.hpp"

namespace zj::test {

using Data = std::vector<std::uint8_t>;

const char* name_of(DeviceCodec codec);

/// Settings count from 0, and cover each library's levels and the options that change its output.
int setting_count(DeviceCodec codec);
/// Empty where blosclz finds nothing to gain, or the values are too many for one of its streams.
Data reference_encode(DeviceCodec codec, int setting, ConstBytes values);
/// As the native decoders, it takes one whole stream and ignores checksums. blosclz must fill
/// `capacity`.
std::optional<Data> reference_decode(DeviceCodec codec, ConstBytes stream, std::size_t capacity);

/// The arrays of a `StreamTable`, on the host.
struct HostTable {
  std::vector<const std::uint8_t*> inputs;
  std::vector<std::size_t> input_sizes;
  std::vector<std::uint8_t*> outputs;
  std::vector<std::size_t> capacities;
  std::vector<std::size_t> decoded_sizes;
  std::vector<std::int32_t> statuses;

  void add(ConstBytes input, Bytes output);
  [[nodiscard]] StreamTable view();
};

struct Decoded {
  decode::Status status;
  /// Empty after a failure.
  Data values;
  /// Whether the passes that split a stream made them.
  bool split = false;
};

/// Splits a stream of any size, if its codec can be split, in rounds of a few tiles.
decode::Splitting eager_splitting(DeviceCodec codec);

/// Runs a native decoder on the host. The low bits of `skew` misalign its input and output, which
/// end where their allocations do.
Decoded native_decode(DeviceCodec codec, ConstBytes stream, std::size_t capacity, unsigned skew,
                      decode::Splitting splitting = {});

/// How the native decoder's result differs from the reference's; empty if it does not. A split
/// stream that the reference refuses is judged by the decoder of whole streams.
std::string_view disagreement(DeviceCodec codec, ConstBytes stream, std::size_t capacity,
                              const Decoded& native);

}  // namespace zj::test
