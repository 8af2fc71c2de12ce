// The codecs by name. `bytes`, `transpose` and `sharding_indexed` shape the chain itself, which
// makes them.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "codec/codec.hpp"
#include "codec/new_codec.hpp"

namespace zj {

/// Returns null for a codec that decodes to what it is given.
using CodecFactory = std::unique_ptr<Codec>(const Json& configuration, Stage& stage);

/// Spells out the configuration that other readers require. `gives` starts as bytes for a
/// bytes-to-bytes codec, and as `takes` for another.
using CodecDefaults = void(NewCodec& codec);

/// Who defines a codec, which decides how a new array names it.
enum class CodecOrigin : std::uint8_t {
  /// In v3 its name has the prefix.
  numcodecs,
  /// It has one name in both formats.
  both,
  v3,
  /// Another package, with one name in both formats. Where the factory throws `unsupported`, it
  /// has left the stage as it was, and the hook is asked.
  package,
};

/// What a row may say of its codec. The values are those of `ZJ_CODEC_LOSSY` and the rest.
inline constexpr std::uint32_t kLossy = 1;
inline constexpr std::uint32_t kReadOnly = 2;
inline constexpr std::uint32_t kVersionBound = 16;
/// The chain adds these two.
inline constexpr std::uint32_t kChecksum = 4;
inline constexpr std::uint32_t kHooked = 8;
/// For a codec that is not lossy, and yet refuses some values. The C interface does not show it.
inline constexpr std::uint32_t kRefusesValues = 1U << 31U;

struct CodecEntry {
  std::string_view name;
  CodecKind kind;
  CodecFactory* make;
  CodecDefaults* complete = nullptr;
  CodecOrigin origin = CodecOrigin::numcodecs;
  std::uint32_t flags = 0;
  /// For an array-to-array codec: whether it stands for `bytes` too, where that does not follow.
  bool may_serialize = false;
};

/// Goes before the v3 names of the codecs that only numcodecs defines.
inline constexpr std::string_view kNumcodecs = "numcodecs.";

inline std::string_view bare_name(std::string_view name) {
  return name.substr(name.starts_with(kNumcodecs) ? kNumcodecs.size() : 0);
}

/// Looks up a v3 name. Returns null for an unknown one.
const CodecEntry* find_codec(std::string_view name);

CodecFactory make_adler32;
CodecFactory make_astype;
CodecFactory make_base64;
CodecFactory make_bitround;
CodecFactory make_blosc;
CodecFactory make_bz2;
CodecFactory make_cast_value;
CodecFactory make_categorize;
CodecFactory make_crc32;
CodecFactory make_crc32c;
CodecFactory make_delta;
CodecFactory make_fixedscaleoffset;
CodecFactory make_fletcher32;
CodecFactory make_float_predictor;
CodecFactory make_gzip;
CodecFactory make_horizontal_predictor;
CodecFactory make_imagecodecs_lzma;
CodecFactory make_imagecodecs_zlib;
CodecFactory make_jenkins_lookup3;
CodecFactory make_lz4;
CodecFactory make_lzma;
CodecFactory make_nvcomp_batch;
CodecFactory make_nvcomp_container;
CodecFactory make_nvcomp_private;
CodecFactory make_packbits;
CodecFactory make_quantize;
CodecFactory make_scale_offset;
CodecFactory make_shuffle;
CodecFactory make_vlen;
CodecFactory make_zlib;
CodecFactory make_zstd;

CodecDefaults complete_astype;
CodecDefaults complete_blosc;
CodecDefaults complete_bz2;
CodecDefaults complete_cast_value;
CodecDefaults complete_deflate;
CodecDefaults complete_lz4;
CodecDefaults complete_number_filter;
CodecDefaults complete_packbits;
CodecDefaults complete_shuffle;
CodecDefaults complete_zstd;

namespace registry {

using enum CodecKind;
using enum CodecOrigin;

inline constexpr auto kCodecs = std::to_array<CodecEntry>({
    {"bitround", array_to_array, make_bitround, nullptr, numcodecs, kLossy},
    {"cast_value", array_to_array, make_cast_value, complete_cast_value, v3, kLossy},
    {"HorizontalDeltaCodec", array_to_array, make_horizontal_predictor, nullptr, package,
     kVersionBound},
    {"imagecodecs_delta", array_to_array, make_horizontal_predictor, nullptr, package,
     kVersionBound},
    {"imagecodecs_floatpred", array_to_array, make_float_predictor, nullptr, package, kVersionBound,
     true},
    {"scale_offset", array_to_array, make_scale_offset, nullptr, v3, kLossy},
    {"numcodecs.astype", array_to_array, make_astype, complete_astype, numcodecs, kLossy},
    {"numcodecs.bitround", array_to_array, make_bitround, nullptr, numcodecs, kLossy},
    {"numcodecs.categorize", array_to_array, make_categorize, nullptr, numcodecs, kLossy},
    {"numcodecs.delta", array_to_array, make_delta, complete_number_filter, numcodecs, kLossy},
    {"numcodecs.fixedscaleoffset", array_to_array, make_fixedscaleoffset, complete_number_filter,
     numcodecs, kLossy},
    {"numcodecs.packbits", array_to_array, make_packbits, complete_packbits, numcodecs,
     kRefusesValues},
    {"numcodecs.quantize", array_to_array, make_quantize, complete_number_filter, numcodecs,
     kLossy},
    {"virtual_tiff.HorizontalDeltaCodec", array_to_array, make_horizontal_predictor, nullptr,
     package, kVersionBound},
    {"vlen-bytes", array_to_bytes, make_vlen, nullptr, both},
    {"vlen-utf8", array_to_bytes, make_vlen, nullptr, both},
    {"adler32", bytes_to_bytes, make_adler32},
    {"base64", bytes_to_bytes, make_base64},
    {"blosc", bytes_to_bytes, make_blosc, complete_blosc, both},
    {"bz2", bytes_to_bytes, make_bz2, complete_bz2},
    {"crc32", bytes_to_bytes, make_crc32},
    {"crc32c", bytes_to_bytes, make_crc32c},
    {"fletcher32", bytes_to_bytes, make_fletcher32},
    {"gzip", bytes_to_bytes, make_gzip, complete_deflate, both},
    {"imagecodecs_deflate", bytes_to_bytes, make_imagecodecs_zlib, nullptr, package},
    {"imagecodecs_lzma", bytes_to_bytes, make_imagecodecs_lzma, nullptr, package},
    {"imagecodecs_zlib", bytes_to_bytes, make_imagecodecs_zlib, nullptr, package},
    {"imagecodecs_zstd", bytes_to_bytes, make_zstd, nullptr, package},
    {"jenkins_lookup3", bytes_to_bytes, make_jenkins_lookup3},
    {"lz4", bytes_to_bytes, make_lz4, complete_lz4},
    {"lzma", bytes_to_bytes, make_lzma},
    {"nvcomp_ANS", bytes_to_bytes, make_nvcomp_private, nullptr, numcodecs, kReadOnly},
    {"nvcomp_batch", bytes_to_bytes, make_nvcomp_batch, nullptr, numcodecs, kReadOnly},
    {"nvcomp_Bitcomp", bytes_to_bytes, make_nvcomp_private, nullptr, numcodecs, kReadOnly},
    {"nvcomp_Cascaded", bytes_to_bytes, make_nvcomp_private, nullptr, numcodecs, kReadOnly},
    {"nvcomp_Gdeflate", bytes_to_bytes, make_nvcomp_private, nullptr, numcodecs, kReadOnly},
    {"nvcomp_LZ4", bytes_to_bytes, make_nvcomp_container, nullptr, numcodecs, kReadOnly},
    {"nvcomp_Snappy", bytes_to_bytes, make_nvcomp_container, nullptr, numcodecs, kReadOnly},
    {"shuffle", bytes_to_bytes, make_shuffle, complete_shuffle},
    {"zlib", bytes_to_bytes, make_zlib, complete_deflate},
    {"zstd", bytes_to_bytes, make_zstd, complete_zstd, both},
});

}  // namespace registry
}  // namespace zj
