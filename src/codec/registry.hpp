// The codecs by name. `bytes`, `transpose` and `sharding_indexed` shape the chain itself, which
// makes them.
#pragma once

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

}  // namespace zj
