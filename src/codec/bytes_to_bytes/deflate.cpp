// `gzip` (RFC 1952) and `zlib` (RFC 1950).
#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstring>
#include <new>
#include <type_traits>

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

/// Whether a sample of floats of this width rises or falls in even steps, as coordinates do.
/// With `loosely`, integers and gentle curves count too.
template <class Word>
bool is_ramp(ConstBytes decoded, bool loosely) {
  constexpr std::size_t kSpots = 16;
  // In units of the last place.
  constexpr double kRounding = 4;
  constexpr Word kHighExponent = Word{3} << ((8 * sizeof(Word)) - 3);
  std::array<Word, 8> words{};
  if (decoded.size() < kSpots * sizeof(words)) return false;
  const std::size_t apart = decoded.size() / kSpots / sizeof(Word) * sizeof(Word);
  const auto step = [&](std::size_t i) {
    return static_cast<double>(static_cast<std::make_signed_t<Word>>(words[i + 1] - words[i]));
  };
  std::size_t ramps = 0;
  std::size_t others = 0;
  for (std::size_t spot = 0; spot < kSpots; ++spot) {
    std::memcpy(words.data(), &decoded[apart * spot], sizeof(words));
    if (std::ranges::count(words, words[0]) == std::ssize(words)) continue;  // as padding is
    bool even = loosely || (words[0] & kHighExponent) != 0;
    for (std::size_t i = 1; even && i + 1 < words.size(); ++i) {
      const double slack = kRounding + (loosely ? std::abs(step(i)) / 16 : 0);
      even = step(i) * step(i - 1) > 0 && std::abs(step(i) - step(i - 1)) <= slack;
    }
    ++(even ? ramps : others);
  }
  return ramps > others;
}

/// Whether zlib may take a tenth less space than the `size` bytes that libdeflate has taken.
bool zlib_may_win(ConstBytes decoded, int level, std::size_t size) {
  // At these levels it follows longer chains, which masks, labels and sparse counts reward.
  if ((level == 3 || level >= 8) && size < decoded.size() / 16) return true;
  // Ramps shrink by matches of 3 bytes. libdeflate misses many, and at level 1 all.
  return is_ramp<std::uint32_t>(decoded, level == 1) ||
         (level == 1 && is_ramp<std::uint64_t>(decoded, false));
}

/// Returns 0, and leaves `room` as it is, if the stream does not fit.
std::size_t compress_by_zlib(ConstBytes decoded, Bytes room, int level, Wrapper wrapper) {
  constexpr int kMemoryLevel = 8;
  const auto output = std::make_unique_for_overwrite<std::uint8_t[]>(room.size());
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS + (wrapper == Wrapper::gzip ? 16 : 0),
                   kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> ender(&stream, deflateEnd);
  stream.next_in = decoded.data();
  stream.avail_in = static_cast<uInt>(decoded.size());
  stream.next_out = output.get();
  stream.avail_out = static_cast<uInt>(room.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) return 0;
  std::memcpy(room.data(), output.get(), stream.total_out);
  return stream.total_out;
}

/// Returns 0 if the stream does not fit. libdeflate is several times faster than zlib.
std::size_t compress_deflate(ConstBytes decoded, Bytes room, int level, Wrapper wrapper) {
  const auto compress =
      wrapper == Wrapper::gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  const std::size_t size =
      compress(thread_compressor(level), decoded.data(), decoded.size(), room.data(), room.size());
  if (level == 0 || size == 0 || std::max(size, decoded.size()) > UINT_MAX) return size;
  if (!zlib_may_win(decoded, level, size)) return size;
  const std::size_t smaller = compress_by_zlib(decoded, room.first(size - 1), level, wrapper);
  return smaller != 0 ? smaller : size;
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
    const auto bound = gzip() ? libdeflate_gzip_compress_bound : libdeflate_zlib_compress_bound;
    Encoded encoded = Encoded::allocate(bound(thread_compressor(level), decoded.size()));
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

std::size_t compress_zlib(ConstBytes decoded, Bytes room, int level) {
  return compress_deflate(decoded, room, level, Wrapper::zlib);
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
