#include "codec/registry.hpp"

#include <algorithm>
#include <array>

namespace zj {
namespace {

using enum CodecKind;
using enum CodecOrigin;

constexpr auto kCodecs = std::to_array<CodecEntry>({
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

}  // namespace

const CodecEntry* find_codec(std::string_view name) {
  // A bytes-to-bytes codec is the same with or without the prefix. Others are not: the registered
  // `packbits` differs from `numcodecs.packbits`.
  const std::string_view bare = bare_name(name);
  const auto* found = std::ranges::find_if(kCodecs, [&](const CodecEntry& entry) {
    return entry.name == (entry.kind == bytes_to_bytes ? bare : name);
  });
  return found == kCodecs.end() ? nullptr : found;
}

}  // namespace zj
