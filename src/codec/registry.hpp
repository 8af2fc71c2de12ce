// The codecs by name. `bytes`, `transpose` and `sharding_indexed` shape the chain itself, which
// makes them.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "codec/codec.hpp"
#include "codec/new_codec.hpp"

namespace zj {

enum class CodecKind : std::uint8_t { array_to_array, array_to_bytes, bytes_to_bytes };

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
};

struct CodecEntry {
  std::string_view name;
  CodecKind kind;
  CodecFactory* make;
  CodecDefaults* complete = nullptr;
  CodecOrigin origin = CodecOrigin::numcodecs;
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
CodecFactory make_gzip;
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
    {"bitround", array_to_array, make_bitround},
    {"cast_value", array_to_array, make_cast_value, complete_cast_value, v3},
    {"scale_offset", array_to_array, make_scale_offset, nullptr, v3},
    {"numcodecs.astype", array_to_array, make_astype, complete_astype},
    {"numcodecs.bitround", array_to_array, make_bitround},
    {"numcodecs.categorize", array_to_array, make_categorize},
    {"numcodecs.delta", array_to_array, make_delta, complete_number_filter},
    {"numcodecs.fixedscaleoffset", array_to_array, make_fixedscaleoffset, complete_number_filter},
    {"numcodecs.packbits", array_to_array, make_packbits, complete_packbits},
    {"numcodecs.quantize", array_to_array, make_quantize, complete_number_filter},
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
    {"jenkins_lookup3", bytes_to_bytes, make_jenkins_lookup3},
    {"lz4", bytes_to_bytes, make_lz4, complete_lz4},
    {"lzma", bytes_to_bytes, make_lzma},
    {"nvcomp_ANS", bytes_to_bytes, make_nvcomp_private},
    {"nvcomp_batch", bytes_to_bytes, make_nvcomp_batch},
    {"nvcomp_Bitcomp", bytes_to_bytes, make_nvcomp_private},
    {"nvcomp_Cascaded", bytes_to_bytes, make_nvcomp_private},
    {"nvcomp_Gdeflate", bytes_to_bytes, make_nvcomp_private},
    {"nvcomp_LZ4", bytes_to_bytes, make_nvcomp_container},
    {"nvcomp_Snappy", bytes_to_bytes, make_nvcomp_container},
    {"shuffle", bytes_to_bytes, make_shuffle, complete_shuffle},
    {"zlib", bytes_to_bytes, make_zlib, complete_deflate},
    {"zstd", bytes_to_bytes, make_zstd, complete_zstd, both},
});

}  // namespace registry
}  // namespace zj
