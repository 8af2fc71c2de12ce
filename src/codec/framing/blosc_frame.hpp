// The framing of a Blosc 1 chunk: its header, its block table and the streams inside a block.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/types.hpp"
#include "codec/streams.hpp"

namespace zj {

/// By their numbers in a header.
inline constexpr std::array kBloscCodecs{StreamCodec::blosclz, StreamCodec::lz4,
                                         StreamCodec::snappy, StreamCodec::deflate,
                                         StreamCodec::zstd};

inline constexpr std::uint64_t kBloscHeaderSize = 16;

struct BloscHeader {
  std::uint8_t codec_version = 0;
  std::uint8_t flags = 0;
  std::uint8_t typesize = 1;
  std::uint32_t decoded_size = 0;
  std::uint32_t block_size = 0;
  std::uint32_t stored_size = 0;

  /// Plain bytes follow the header, with no table and no shuffle.
  [[nodiscard]] bool memcpyed() const { return (flags & 0x02U) != 0; }
  [[nodiscard]] std::uint32_t block_count() const { return ceil_div(decoded_size, block_size); }
  [[nodiscard]] std::uint64_t table_end() const {
    return kBloscHeaderSize + (std::uint64_t{4} * block_count());
  }
  /// The decoded size of a block; only the last can be short.
  [[nodiscard]] std::uint32_t size_of(std::uint32_t block) const;
  /// How many streams of equal size hold a block of `size` bytes.
  [[nodiscard]] std::uint32_t stream_count(std::uint32_t size) const;
  [[nodiscard]] Shuffle shuffle(std::uint32_t size) const;
  /// Unless it is `memcpyed`.
  [[nodiscard]] StreamCodec codec() const;
};

/// Parses and checks the header of a chunk of `chunk_size` bytes, of which `start` is the
/// beginning.
BloscHeader parse_blosc_header(ConstBytes start, std::uint64_t chunk_size);

/// The header, but for `stored_size`, of a chunk of `decoded_size` bytes that is not memcpyed.
/// Blocks are cut and split as by c-blosc, since shorter ones would miss repeats that it finds.
BloscHeader make_blosc_header(const Compression& compression, std::uint32_t decoded_size);

/// The same with blocks of a multiple of 8 elements, unless they have fewer.
BloscHeader in_groups_of_eight(BloscHeader header);

/// Whether it asks for a bit shuffle that its blocks would get only `in_groups_of_eight`. Fields
/// shrink more with one, and labels without.
bool skips_bit_shuffle(const BloscHeader& header);

/// The same as a memcpyed chunk, with its `stored_size`.
BloscHeader as_memcpyed(BloscHeader header);

/// Writes `kBloscHeaderSize` bytes.
void write_blosc_header(const BloscHeader& header, std::uint8_t* to);

/// Throws unless the chunk decodes to `expected` bytes.
void check_blosc_size(const BloscHeader& header, std::uint64_t expected);

/// Where each block lies in the chunk. A range ends where the next stored block begins, whatever
/// order they were written in. `start` holds at least `header.table_end()` bytes of the chunk.
std::vector<ByteRange> parse_blosc_table(const BloscHeader& header, ConstBytes start);

/// Decodes and unshuffles one block on the host. `out` has the block's decoded size.
void decode_blosc_block(const BloscHeader& header, ConstBytes stored, Bytes out);

/// Finds the `count` streams of a block. Returns false if a length points outside the block.
ZJ_HOST_DEVICE inline bool split_blosc_block(const std::uint8_t* block, std::uint64_t size,
                                             std::uint32_t count, StreamSpan* streams) {
  std::uint64_t at = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    if (size - at < 4) return false;
    const auto length = load_le<std::uint32_t>(block + at);
    at += 4;
    if (length == 0 || length > size - at) return false;
    streams[i] = {.offset = at, .size = length};
    at += length;
  }
  return true;
}

}  // namespace zj
