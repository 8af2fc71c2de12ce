// The compressors and the shuffle that several codecs share.
#pragma once

#include <cstddef>

#include "base/types.hpp"
#include "codec/streams.hpp"

namespace zj {

/// Each returns the compressed size, or 0 if that exceeds `room`.
std::size_t compress_zstd(ConstBytes decoded, Bytes room, int level, bool checksum);
std::size_t compress_deflate(ConstBytes decoded, Bytes room, int level, Wrapper wrapper);
/// By zlib alone, which also takes no wrapper. `room` stays as it is unless the stream fits.
std::size_t compress_by_zlib(ConstBytes decoded, Bytes room, int level, Wrapper wrapper);
std::size_t compress_blosclz(ConstBytes decoded, Bytes room);
/// One stream of a Blosc block.
std::size_t compress_for_blosc(ConstBytes stream, Bytes room, const Compression& how);

/// The room that `compress_deflate` may need.
std::size_t deflate_bound(std::size_t size, int level, Wrapper wrapper);

/// What libzstd, liblz4 or zlib makes of a stream at the level of a codec or of Blosc, without a
/// wrapper or a checksum. It is at most the stream's own size.
std::size_t reference_size(ConstBytes stream, const Compression& how, bool in_blosc);

/// Byte j of each of `count` elements of `size` bytes goes to plane j.
void shuffle_bytes(const std::uint8_t* elements, std::size_t count, std::uint32_t size,
                   std::uint8_t* planes);

}  // namespace zj
