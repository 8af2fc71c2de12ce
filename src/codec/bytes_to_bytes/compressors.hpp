// What Blosc's encoder shares with the codecs that use the same libraries and shuffles.
#pragma once

#include <cstddef>

#include "base/types.hpp"

namespace zj {

/// Each returns the compressed size, or 0 if that exceeds `room`.
std::size_t compress_zstd(ConstBytes decoded, Bytes room, int level, bool checksum);
std::size_t compress_zlib(ConstBytes decoded, Bytes room, int level);
/// `acceleration` is LZ4's.
std::size_t compress_blosclz(ConstBytes decoded, Bytes room, int acceleration);

/// Byte j of each of `count` elements of `size` bytes goes to plane j.
void shuffle_bytes(const std::uint8_t* elements, std::size_t count, std::uint32_t size,
                   std::uint8_t* planes);

}  // namespace zj
