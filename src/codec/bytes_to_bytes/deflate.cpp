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
    const int level = compression().level;
    Encoded encoded = Encoded::allocate(deflate_bound(decoded.size(), level, wrapper_));
    encoded.shrink(compress_deflate(decoded, encoded.room(), level, wrapper_));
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
