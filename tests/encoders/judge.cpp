#include "judge.hpp"

#include <libdeflate.h>
#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

namespace zj::test {

std::vector<Data> native_encode(const encode::Options& options, std::span<const Data> inputs,
                                unsigned skew) {
  const auto filler = static_cast<std::uint8_t>(skew);
  std::vector<Data> buffers;
  HostTable table;
  StreamLoad load;
  for (const Data& values : inputs) {
    const Bytes input =
        Bytes(buffers.emplace_back(values.size() + (skew % 16), filler)).last(values.size());
    std::ranges::copy(values, input.begin());
    const std::size_t room = encode::output_bound(options.codec, values.size());
    table.add(input, Bytes(buffers.emplace_back(room + (skew / 16 % 16), filler)).last(room));
    load.add(values.size());
  }
  Data scratch(encode::scratch_size(options, load), filler);
  encode::encode_on_host(options, load,
                         {.inputs = table.inputs.data(),
                          .input_sizes = table.input_sizes.data(),
                          .outputs = table.outputs.data(),
                          .output_sizes = table.decoded_sizes.data(),
                          .statuses = table.statuses.data()},
                         scratch);
  std::vector<Data> streams;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (table.statuses[i] != 0 || table.decoded_sizes[i] > table.capacities[i]) __builtin_trap();
    streams.emplace_back(table.outputs[i], table.outputs[i] + table.decoded_sizes[i]);
  }
  return streams;
}

std::string_view fault_of(DeviceCodec codec, ConstBytes stream, const Data& values) {
  // With no room to spare, liblz4 enforces the rules for the end of a block.
  const auto decoded = reference_decode(codec, stream, values.size());
  if (!decoded) return "the reference refuses it";
  if (*decoded != values) return "the values differ";
  if (codec == DeviceCodec::zstd &&
      ZSTD_getFrameContentSize(stream.data(), stream.size()) != values.size()) {
    return "the frame does not state its size";
  }
  if (codec != DeviceCodec::deflate) return "";
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  Data again(values.size());
  const auto result = libdeflate_deflate_decompress(state.get(), stream.data(), stream.size(),
                                                    again.data(), again.size(), nullptr);
  return result == LIBDEFLATE_SUCCESS && again == values ? "" : "libdeflate disagrees";
}

std::size_t reference_size(DeviceCodec codec, int level, ConstBytes values) {
  constexpr std::size_t kZlibWrapper = 6;
  Data stream((2 * values.size()) + 64);
  if (codec == DeviceCodec::zstd)
    return ZSTD_compress(stream.data(), stream.size(), values.data(), values.size(), level);
  if (codec == DeviceCodec::lz4) {
    return LZ4_compress_fast(reinterpret_cast<const char*>(values.data()),
                             reinterpret_cast<char*>(stream.data()), values.size(), stream.size(),
                             level);
  }
  uLongf size = stream.size();
  compress2(stream.data(), &size, values.data(), values.size(), level);
  return size - kZlibWrapper;
}

std::vector<Data> cut(ConstBytes values, std::size_t size) {
  std::vector<Data> pieces;
  for (; values.size() >= size; values = values.subspan(size)) {
    pieces.emplace_back(values.begin(), values.begin() + size);
  }
  return pieces;
}

}  // namespace zj::test
