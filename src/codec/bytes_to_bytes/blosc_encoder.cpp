#include "codec/bytes_to_bytes/blosc_encoder.hpp"

#include <lz4.h>
#include <lz4hc.h>
#include <snappy-c.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "codec/bit_matrix.hpp"
#include "codec/bytes_to_bytes/compressors.hpp"
#include "codec/framing/blosc_frame.hpp"

namespace zj {
namespace {

/// Shorter chunks are stored as they are.
constexpr std::size_t kLeastCompressed = 128;

/// Turns each of `typesize` byte planes into 8 bit planes. 8 divides `count`.
void shuffle_bits(const std::uint8_t* __restrict planes, std::size_t count, std::size_t typesize,
                  std::uint8_t* __restrict out) {
  const std::size_t row = count / 8;
  for (std::size_t j = 0; j < typesize; ++j, planes += count, out += count) {
    for (std::size_t group = 0; group < row; ++group) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, planes + (8 * group), sizeof(bytes));
      bytes = transpose_bits(bytes);
      for (std::size_t bit = 0; bit < 8; ++bit) out[(bit * row) + group] = bytes >> (8 * bit);
    }
  }
}

/// `scratch` has room for the block twice.
ConstBytes shuffled(ConstBytes block, const BloscHeader& header, std::uint8_t* scratch) {
  const Shuffle shuffle = header.shuffle(block.size());
  if (shuffle == Shuffle::none) return block;
  const std::size_t count = block.size() / header.typesize;
  std::uint8_t* planes = shuffle == Shuffle::bit ? scratch + block.size() : scratch;
  shuffle_bytes(block.data(), count, header.typesize, planes);
  if (shuffle == Shuffle::bit) shuffle_bits(planes, count, header.typesize, scratch);
  std::ranges::copy(block.subspan(count * header.typesize), scratch + (count * header.typesize));
  return {scratch, block.size()};
}

std::size_t compress_snappy(ConstBytes stream, Bytes room) {
  std::vector<char> bound(snappy_max_compressed_length(stream.size()));
  std::size_t size = bound.size();
  const auto* from = reinterpret_cast<const char*>(stream.data());
  if (snappy_compress(from, stream.size(), bound.data(), &size) != SNAPPY_OK ||
      size > room.size()) {
    return 0;
  }
  std::memcpy(room.data(), bound.data(), size);
  return size;
}

/// Fills `chunk` behind its header, and returns its size, or 0 if it does not fit.
std::size_t write_blocks(ConstBytes decoded, const BloscHeader& header, Bytes chunk,
                         const Compression& how) {
  const auto scratch =
      std::make_unique_for_overwrite<std::uint8_t[]>(std::size_t{2} * header.block_size);
  std::size_t end = header.table_end();
  if (end > chunk.size()) return 0;
  for (std::size_t block = 0; block < header.block_count(); ++block) {
    store_le(&chunk[kBloscHeaderSize + (4 * block)], end, 4);
    const std::uint32_t size = header.size_of(block);
    const ConstBytes bytes =
        shuffled(decoded.subspan(block * header.block_size, size), header, scratch.get());
    const std::size_t each = size / header.stream_count(size);
    for (std::size_t at = 0; at < size; at += each) {
      if (chunk.size() - end < 4) return 0;
      const Bytes room = chunk.subspan(end + 4);
      // A stream of its decoded length is raw.
      const ConstBytes stream = bytes.subspan(at, each);
      std::size_t length =
          compress_for_blosc(stream, room.first(std::min(room.size(), each - 1)), how);
      if (length == 0) {
        if (each > room.size()) return 0;
        std::memcpy(room.data(), stream.data(), length = each);
      }
      store_le(&chunk[end], length, 4);
      end += 4 + length;
    }
  }
  return end;
}

Encoded encode_as(BloscHeader header, ConstBytes decoded, const Compression& how) {
  Encoded encoded = Encoded::allocate(kBloscHeaderSize + decoded.size());
  const Bytes chunk = encoded.room();
  if (how.level > 0 && decoded.size() >= std::max<std::size_t>(kLeastCompressed, how.typesize)) {
    header.stored_size = write_blocks(decoded, header, chunk, how);
  }
  if (header.stored_size == 0) {
    header = as_memcpyed(header);
    std::ranges::copy(decoded, chunk.data() + kBloscHeaderSize);
  }
  write_blosc_header(header, chunk.data());
  encoded.shrink(header.stored_size);
  return encoded;
}

}  // namespace

// Blosc's levels 1 to 9 are spread over each compressor's own.
std::size_t compress_for_blosc(ConstBytes stream, Bytes room, const Compression& how) {
  const int doubled = (2 * how.level) - 1;
  switch (how.codec) {
    case StreamCodec::zstd:
      return compress_zstd(stream, room, how.level < 9 ? doubled : 22, false);
    case StreamCodec::deflate:
      return compress_deflate(stream, room, how.level, Wrapper::zlib);
    case StreamCodec::blosclz:
      return compress_blosclz(stream, room);
    case StreamCodec::snappy:
      return compress_snappy(stream, room);
    default:
      const auto compress = how.thorough ? LZ4_compress_HC : LZ4_compress_fast;
      return compress(reinterpret_cast<const char*>(stream.data()),
                      reinterpret_cast<char*>(room.data()), static_cast<int>(stream.size()),
                      static_cast<int>(room.size()), how.thorough ? doubled : 10 - how.level);
  }
}

Encoded encode_blosc(ConstBytes decoded, const Compression& how) {
  const BloscHeader header = make_blosc_header(how, decoded.size());
  Encoded encoded = encode_as(header, decoded, how);
  if (!skips_bit_shuffle(header)) return encoded;
  Encoded in_groups = encode_as(in_groups_of_eight(header), decoded, how);
  return std::move(in_groups.bytes.size() < encoded.bytes.size() ? in_groups : encoded);
}

}  // namespace zj
