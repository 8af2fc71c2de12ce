// What the framing of the compressors reduces to: bare streams, and a shuffle to undo.
#pragma once

#include <cstdint>

namespace zj {

enum class StreamCodec : std::uint8_t { blosclz, lz4, snappy, zlib, zstd, gzip };

enum class Shuffle : std::uint8_t { none, byte, bit };

/// How the configuration asks a layout's compressor to encode.
struct Compression {
  /// These four are Blosc's. lz4hc counts as lz4, and an automatic shuffle is resolved.
  StreamCodec codec = StreamCodec::lz4;
  Shuffle shuffle = Shuffle::none;
  std::uint32_t typesize = 1;
  /// 0 leaves it to the encoder.
  std::uint32_t block_size = 0;
  int level = 0;
  /// Whether a zstd frame ends in a checksum.
  bool checksum = false;
};

/// Blosc splits a block into at most this many streams.
inline constexpr std::uint32_t kMaxSplits = 16;

/// A stream's place inside the bytes that were parsed.
struct StreamSpan {
  std::uint64_t offset;
  std::uint64_t size;
};

}  // namespace zj
