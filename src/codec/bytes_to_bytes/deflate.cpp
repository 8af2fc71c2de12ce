// `gzip` (RFC 1952) and `zlib` (RFC 1950).
#include <libdeflate.h>

#include <new>

#include "base/error.hpp"
#include "codec/bytes_to_bytes/compressors.hpp"
#include "codec/encoder_settings.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

libdeflate_decompressor* thread_decompressor() {
  thread_local std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      decompressor(nullptr, libdeflate_free_decompressor);
  if (!decompressor) decompressor.reset(libdeflate_alloc_decompressor());
  if (!decompressor) throw std::bad_alloc();
  return decompressor.get();
}

// A compressor has one level, so a thread keeps that of the level it used last.
libdeflate_compressor* thread_compressor(int level) {
  thread_local std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)>
      compressor(nullptr, libdeflate_free_compressor);
  thread_local int kept_level = 0;
  // From 5 on, libdeflate needs its next level to stay near zlib on labels and sparse counts.
  if (level >= 5 && level < 9) ++level;
  if (!compressor || kept_level != level) compressor.reset(libdeflate_alloc_compressor(level));
  if (!compressor) throw std::bad_alloc();
  kept_level = level;
  return compressor.get();
}

// To zlib, -1 is its default of 6.
Compression parse_level(const Json& configuration) {
  const auto level = static_cast<int>(configuration.integer_or("level", 1, -1, 9));
  return {.codec = StreamCodec::deflate, .level = level == -1 ? 6 : level};
}

class Deflate final : public ConfiguredCompressor {
 public:
  Deflate(Wrapper wrapper, const Json& configuration)
      : ConfiguredCompressor({Compressor::stream, StreamCodec::deflate, wrapper},
                             [&] { return parse_level(configuration); }),
        wrapper_(wrapper) {}

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    return out.fill(4 * encoded.size(), name(), [&](Bytes room) { return inflate(encoded, room); });
  }

  Encoded encode(ConstBytes decoded, ShapeView) const override {
    libdeflate_compressor* compressor = thread_compressor(compression().level);
    const auto bound = gzip() ? libdeflate_gzip_compress_bound : libdeflate_zlib_compress_bound;
    const auto compress = gzip() ? libdeflate_gzip_compress : libdeflate_zlib_compress;
    Encoded encoded = Encoded::allocate(bound(compressor, decoded.size()));
    encoded.shrink(compress(compressor, decoded.data(), decoded.size(), encoded.owner.get(),
                            encoded.bytes.size()));
    return encoded;
  }

 private:
  bool gzip() const { return wrapper_ == Wrapper::gzip; }
  std::string_view name() const { return gzip() ? "gzip" : "zlib"; }

  // As in Python, gzip has any number of members, which zeros may follow, and whatever follows a
  // zlib stream is ignored.
  std::optional<std::size_t> inflate(ConstBytes rest, Bytes room) const {
    const auto decompress = gzip() ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
    std::size_t size = 0;
    do {
      std::size_t read = 0;
      std::size_t written = 0;
      const libdeflate_result result =
          decompress(thread_decompressor(), rest.data(), rest.size(), room.data() + size,
                     room.size() - size, &read, &written);
      if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
      if (result != LIBDEFLATE_SUCCESS) {
        fail_corrupt("the {} data is damaged or truncated, or fails its checksum", name());
      }
      size += written;
      rest = rest.subspan(read);
      while (!rest.empty() && rest[0] == 0) rest = rest.subspan(1);
    } while (gzip() && !rest.empty());
    return size;
  }

  Wrapper wrapper_;
};

}  // namespace

std::size_t compress_zlib(ConstBytes decoded, Bytes room, int level) {
  return libdeflate_zlib_compress(thread_compressor(level), decoded.data(), decoded.size(),
                                  room.data(), room.size());
}

std::unique_ptr<Codec> make_gzip(const Json& configuration, Stage&) {
  return std::make_unique<Deflate>(Wrapper::gzip, configuration);
}

std::unique_ptr<Codec> make_zlib(const Json& configuration, Stage&) {
  return std::make_unique<Deflate>(Wrapper::zlib, configuration);
}

void complete_deflate(NewCodec& codec) {
  codec.allow({"level"});
  codec.fall_back("level", Json::of(codec.name == "gzip" && !codec.numcodecs ? 5 : 1));
  if (codec.configuration.integer("level", -1, 9) == -1) {
    codec.configuration.edit("level") = Json::of(6);  // which is what -1 means to zlib
  }
}

}  // namespace zj
