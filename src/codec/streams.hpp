// What the framing of the compressors reduces to: bare streams, and a shuffle to undo.
#pragma once

#include <cstdint>

namespace zj {

enum class StreamCodec : std::uint8_t { blosclz, lz4, snappy, zlib, zstd, gzip };

enum class Shuffle : std::uint8_t { none, byte, bit };

/// Blosc splits a block into at most this many streams.
inline constexpr std::uint32_t kMaxSplits = 16;

/// A stream's place inside the bytes that were parsed.
struct StreamSpan {
  std::uint64_t offset;
  std::uint64_t size;
};

}  // namespace zj
