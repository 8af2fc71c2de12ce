// Deflate's encoder. libdeflate is several times faster than zlib, and mostly as thorough. Where it
// may take a tenth more space, zlib compresses too, and the smaller stream is kept.
#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include "codec/bytes_to_bytes/compressors.hpp"

namespace zj {
namespace {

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
template <class Word>
bool is_ramp(ConstBytes decoded) {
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
    bool even = (words[0] & kHighExponent) != 0;
    for (std::size_t i = 1; even && i + 1 < words.size(); ++i) {
      even = step(i) * step(i - 1) > 0 && std::abs(step(i) - step(i - 1)) <= kRounding;
    }
    ++(even ? ramps : others);
  }
  return ramps > others;
}

/// Whether zlib does better on a sample of values that libdeflate has shrunk to `size`, or the
/// sample cannot tell. Its pieces have about `least` bytes or more.
bool zlib_wins_on_sample(ConstBytes decoded, int level, std::size_t size, std::size_t least) {
  // In less, the codes and the first copy of whatever repeats would hide the difference.
  constexpr std::size_t kLeastStored = 2 * kKiB;
  const std::size_t sample =
      std::max({least, decoded.size() / 32, kLeastStored * decoded.size() / size});
  if (2 * sample >= decoded.size()) return true;
  const std::size_t count = std::clamp<std::size_t>(sample / (2 * least), 1, 8);
  const std::size_t each = sample / count;
  std::vector<std::uint8_t> room(deflate_bound(each, level, Wrapper::zlib));
  std::size_t own = 0;
  std::size_t of_zlib = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t middle = decoded.size() * ((2 * i) + 1) / (2 * count);
    const ConstBytes piece = decoded.subspan((middle - (each / 2)) / 16 * 16, each);
    own += libdeflate_zlib_compress(thread_compressor(level), piece.data(), each, room.data(),
                                    room.size());
    of_zlib += compress_by_zlib(piece, room, level, Wrapper::zlib);
  }
  const bool met_only_padding = 4 * own * (decoded.size() / sample) < size;
  return met_only_padding || own > of_zlib + (of_zlib / 100);
}

/// Whether zlib may take a tenth less space than the `size` bytes that libdeflate has taken.
bool zlib_may_win(ConstBytes decoded, int level, std::size_t size) {
  // Ramps shrink by far matches of 3 bytes, which libdeflate misses and no short sample has.
  if (is_ramp<std::uint32_t>(decoded) || is_ramp<std::uint64_t>(decoded)) return true;
  // Up to level 3 zlib takes the first match that it finds, and passes quickly over a long one.
  const bool greedy = level <= 3;
  if (greedy && size <= decoded.size() / 32) return true;
  // Its search rewards masks, labels and sparse counts, and a greedy one sorted numbers too.
  if (size <= decoded.size() / 3) return zlib_wins_on_sample(decoded, level, size, 16 * kKiB);
  // At level 1 libdeflate finds no match of 3 bytes, which less than that shows.
  return greedy && zlib_wins_on_sample(decoded, level, size, (level == 1 ? 4 : 16) * kKiB);
}

}  // namespace

std::size_t deflate_bound(std::size_t size, int level, Wrapper wrapper) {
  const auto bound =
      wrapper == Wrapper::gzip ? libdeflate_gzip_compress_bound : libdeflate_zlib_compress_bound;
  return bound(thread_compressor(level), size);
}

std::size_t compress_by_zlib(ConstBytes decoded, Bytes room, int level, Wrapper wrapper) {
  constexpr int kMemoryLevel = 8;
  const auto output = std::make_unique_for_overwrite<std::uint8_t[]>(room.size());
  z_stream stream{};
  const int window_bits =
      wrapper == Wrapper::none ? -MAX_WBITS : MAX_WBITS + (wrapper == Wrapper::gzip ? 16 : 0);
  if (deflateInit2(&stream, level, Z_DEFLATED, window_bits, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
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

}  // namespace zj
