#include "reference.hpp"

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "codec/framing/stream_frame.hpp"

namespace zj::test {
namespace {

constexpr int kZstdLevels = 22 + 5;
constexpr int kZlibLevels = 10;
constexpr int kZlibStrategies = 4;
/// A Blosc header, the offset of its one block, and the length of that block's one stream.
constexpr std::size_t kBloscPrefix = 24;

const char* chars(ConstBytes bytes) { return reinterpret_cast<const char*>(bytes.data()); }
char* chars(Data& bytes) { return reinterpret_cast<char*>(bytes.data()); }

std::size_t encode_zstd(int setting, ConstBytes values, Data& stream) {
  using Option = std::pair<ZSTD_cParameter, int>;
  static constexpr std::array kOptions{
      Option{ZSTD_c_checksumFlag, 1},
      Option{ZSTD_c_contentSizeFlag, 0},
      Option{ZSTD_c_windowLog, 10},
      Option{ZSTD_c_targetCBlockSize, 1500},  // repeats its tables and trees
      Option{ZSTD_c_minMatch, 3},
      Option{ZSTD_c_enableLongDistanceMatching, 1}};
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> state(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  const int level = setting < 5 ? -1 - setting : setting < kZstdLevels ? setting - 4 : 7;
  ZSTD_CCtx_setParameter(state.get(), ZSTD_c_compressionLevel, level);
  if (setting >= kZstdLevels) {
    const auto [option, value] = kOptions.at(setting - kZstdLevels);
    ZSTD_CCtx_setParameter(state.get(), option, value);
  }
  return ZSTD_compress2(state.get(), stream.data(), stream.size(), values.data(), values.size());
}

std::size_t encode_deflate(int setting, ConstBytes values, Data& stream) {
  constexpr int kFlushed = kZlibLevels + kZlibStrategies;
  if (setting > kFlushed) {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> state(
        libdeflate_alloc_compressor(setting == kFlushed + 1 ? 1 : 12), libdeflate_free_compressor);
    return libdeflate_deflate_compress(state.get(), values.data(), values.size(), stream.data(),
                                       stream.size());
  }
  z_stream state{};
  deflateInit2(&state, setting < kZlibLevels ? setting : 6, Z_DEFLATED, -15, 8,
               setting < kZlibLevels || setting == kFlushed ? 0 : 1 + setting - kZlibLevels);
  state.next_out = stream.data();
  state.avail_out = stream.size();
  for (bool last = false; !last;) {
    const std::size_t piece = setting == kFlushed ? 3000 : values.size();
    last = values.size() <= piece;
    state.next_in = values.data();
    state.avail_in = std::min(piece, values.size());
    values = values.subspan(state.avail_in);
    deflate(&state, last ? Z_FINISH : Z_SYNC_FLUSH);
  }
  deflateEnd(&state);
  return state.total_out;
}

Data encode_blosclz(int setting, ConstBytes values) {
  Data chunk(values.size() + BLOSC_MAX_OVERHEAD);
  const int size = blosc_compress_ctx(setting + 1, BLOSC_NOSHUFFLE, 1, values.size(), values.data(),
                                      chunk.data(), chunk.size(), "blosclz", values.size(), 1);
  if ((chunk[2] & BLOSC_MEMCPYED) != 0 || load_le<std::uint32_t>(&chunk[8]) != values.size() ||
      size - kBloscPrefix >= values.size()) {
    return {};
  }
  return {chunk.begin() + kBloscPrefix, chunk.begin() + size};
}

std::optional<std::size_t> decode_zstd(ConstBytes stream, Data& values) {
  if (parse_zstd_header(stream.data(), stream.size()).size == 0 ||
      ZSTD_findFrameCompressedSize(stream.data(), stream.size()) != stream.size()) {
    return std::nullopt;
  }
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  ZSTD_DCtx_setParameter(state.get(), ZSTD_d_forceIgnoreChecksum, 1);
  const auto size =
      ZSTD_decompressDCtx(state.get(), values.data(), values.size(), stream.data(), stream.size());
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
}

std::optional<std::size_t> decode_deflate(ConstBytes stream, Data& values) {
  z_stream state{};
  inflateInit2(&state, -15);
  state.next_in = stream.data();
  state.avail_in = stream.size();
  state.next_out = values.data();
  state.avail_out = values.size();
  const bool whole = inflate(&state, Z_FINISH) == Z_STREAM_END && state.avail_in == 0;
  inflateEnd(&state);
  return whole ? std::optional(state.total_out) : std::nullopt;
}

std::optional<std::size_t> decode_blosclz(ConstBytes stream, Data& values) {
  // Blosc would take a stream of the decoded size for raw bytes.
  if (stream.size() == values.size() || values.empty()) return std::nullopt;
  constexpr std::uint8_t kUnsplit = 0x10;
  Data chunk{BLOSC_VERSION_FORMAT, BLOSC_BLOSCLZ_VERSION_FORMAT, kUnsplit, 1};
  chunk.resize(kBloscPrefix);
  const std::array<std::size_t, 5> fields{values.size(), values.size(),
                                          kBloscPrefix + stream.size(), 20, stream.size()};
  for (std::size_t i = 0; i < fields.size(); ++i) store_le(&chunk[4 + (4 * i)], fields.at(i), 4);
  chunk.insert(chunk.end(), stream.begin(), stream.end());
  const int size = blosc_decompress_ctx(chunk.data(), values.data(), values.size(), 1);
  return size > 0 ? std::optional<std::size_t>(size) : std::nullopt;
}

}  // namespace

const char* name_of(DeviceCodec codec) {
  return std::array{"lz4", "snappy", "deflate", "zstd", "blosclz"}.at(
      static_cast<std::size_t>(codec));
}

int setting_count(DeviceCodec codec) {
  return std::array{14, 1, kZlibLevels + kZlibStrategies + 3, kZstdLevels + 6, 9}.at(
      static_cast<std::size_t>(codec));
}

Data reference_encode(DeviceCodec codec, int setting, ConstBytes values) {
  if (codec == DeviceCodec::blosclz) return encode_blosclz(setting, values);
  Data stream((2 * values.size()) + 1024);
  if (values.empty()) values = ConstBytes(stream).first(0);  // liblz4 crashes on a null pointer
  std::size_t size = stream.size();
  if (codec == DeviceCodec::zstd) size = encode_zstd(setting, values, stream);
  if (codec == DeviceCodec::deflate) size = encode_deflate(setting, values, stream);
  if (codec == DeviceCodec::snappy)
    snappy_compress(chars(values), values.size(), chars(stream), &size);
  if (codec == DeviceCodec::lz4) {
    size = setting < 2
               ? LZ4_compress_fast(chars(values), chars(stream), values.size(), size,
                                   1 + (8 * setting))
               : LZ4_compress_HC(chars(values), chars(stream), values.size(), size, setting - 1);
  }
  stream.resize(size);
  return stream;
}

std::optional<Data> reference_decode(DeviceCodec codec, ConstBytes stream, std::size_t capacity) {
  Data values;
  values.reserve(capacity + 1);  // never a null pointer
  values.resize(capacity);
  std::optional<std::size_t> size;
  if (codec == DeviceCodec::zstd) size = decode_zstd(stream, values);
  if (codec == DeviceCodec::deflate) size = decode_deflate(stream, values);
  if (codec == DeviceCodec::blosclz) size = decode_blosclz(stream, values);
  if (codec == DeviceCodec::snappy &&
      snappy_uncompress(chars(stream), stream.size(), chars(values), &capacity) == SNAPPY_OK) {
    size = capacity;
  }
  if (codec == DeviceCodec::lz4) {
    const int result = LZ4_decompress_safe(chars(stream), chars(values), stream.size(), capacity);
    if (result >= 0) size = result;
  }
  if (!size) return std::nullopt;
  values.resize(*size);
  return values;
}

void HostTable::add(ConstBytes input, Bytes output) {
  inputs.push_back(input.data());
  input_sizes.push_back(input.size());
  outputs.push_back(output.data());
  capacities.push_back(output.size());
  decoded_sizes.push_back(0);
  statuses.push_back(-1);
}

StreamTable HostTable::view() {
  return {.inputs = inputs.data(),
          .input_sizes = input_sizes.data(),
          .outputs = outputs.data(),
          .capacities = capacities.data(),
          .decoded_sizes = decoded_sizes.data(),
          .statuses = statuses.data()};
}

decode::Splitting eager_splitting(DeviceCodec codec) {
  const decode::Splitting usual = decode::splitting_of(codec);
  if (usual.least_size > decode::kLargestStream) return usual;
  return {.least_size = 1, .window = 64 * kKiB};
}

Decoded native_decode(DeviceCodec codec, ConstBytes stream, std::size_t capacity, unsigned skew,
                      decode::Splitting splitting) {
  // No buffer of a wave is at a null address, as an empty vector's would be.
  Data input(std::max<std::size_t>(1, stream.size() + (skew % 16)));
  Data output(std::max<std::size_t>(1, capacity + (skew / 16 % 16)), 0x5A);
  std::ranges::copy(stream, Bytes(input).last(stream.size()).begin());
  const Bytes values = Bytes(output).last(capacity);
  HostTable table;
  table.add(ConstBytes(input).last(stream.size()), values);
  DecodeLoad load{.codec = codec, .splitting = splitting};
  load.add(capacity, stream.size());
  Data scratch(decode::scratch_size(load), 0xEE);
  const bool split = decode::decode_on_host(load, table.view(), scratch) > 0;
  if (!std::all_of(output.data(), values.data(), [](auto byte) { return byte == 0x5A; }))
    __builtin_trap();
  const auto status = static_cast<decode::Status>(table.statuses.front());
  if (status != decode::Status::ok) return {.status = status};
  return {.status = status,
          .values = {values.begin(), values.begin() + table.decoded_sizes.front()},
          .split = split};
}

std::string_view disagreement(DeviceCodec codec, ConstBytes stream, std::size_t capacity,
                              const Decoded& native) {
  const bool decoded = native.status == decode::Status::ok;
  if (codec == DeviceCodec::blosclz && decoded) capacity = native.values.size();
  const auto expected = reference_decode(codec, stream, capacity);
  if (expected && decoded) return native.values == *expected ? "" : "the values differ";
  if (expected) {
    return native.status == decode::Status::irregular ? "" : "only the reference decodes it";
  }
  if (native.split) {
    const Decoded whole = native_decode(codec, stream, capacity, 0);
    if (whole.status != decode::Status::ok) return "it is refused unless it is split";
    if (whole.values != native.values) return "the values differ unless it is split";
  }
  // liblz4 and libzstd also refuse streams that would only need more room in their own buffers.
  const bool as_strict = codec == DeviceCodec::deflate || codec == DeviceCodec::snappy;
  return decoded && as_strict ? "the reference refuses it" : "";
}

}  // namespace zj::test
