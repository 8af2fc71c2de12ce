#include <lz4.h>

#include <memory>

#include "codec/bytes_to_bytes/compressors.hpp"

namespace zj {

std::size_t reference_size(ConstBytes stream, const Compression& how, bool in_blosc) {
  const auto memory = std::make_unique_for_overwrite<std::uint8_t[]>(stream.size());
  const Bytes room(memory.get(), stream.size());
  std::size_t size = 0;
  if (how.codec == StreamCodec::deflate) {
    size = compress_by_zlib(stream, room, how.level, Wrapper::none);
  } else if (in_blosc) {
    size = compress_for_blosc(stream, room, how);
  } else if (how.codec == StreamCodec::zstd) {
    size = compress_zstd(stream, room, how.level, false);
  } else {
    const auto length = static_cast<int>(stream.size());
    size = LZ4_compress_fast(reinterpret_cast<const char*>(stream.data()),
                             reinterpret_cast<char*>(room.data()), length, length, how.level);
  }
  return size != 0 ? size : stream.size();
}

}  // namespace zj
