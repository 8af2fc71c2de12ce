// What the framing of the compressors reduces to: bare streams, and a shuffle to undo.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace zj {

/// The bare formats, each of which a GPU decodes. nvCOMP has those before `blosclz`.
enum class StreamCodec : std::uint8_t { lz4, snappy, deflate, zstd, blosclz };
/// In the same order.
inline constexpr std::array kStreamNames{"lz4", "snappy", "deflate", "zstd", "blosclz"};
inline constexpr std::size_t kDeviceCodecs = kStreamNames.size();

/// What is around a bare stream.
enum class Wrapper : std::uint8_t { none, zstd, zlib, gzip, lz4, snappy };

/// Where a compressor puts its streams.
struct Compressor {
  enum Framing : std::uint8_t {
    none,
    /// The chunk is one stream, in `wrapper`.
    stream,
    /// These two name their codec in each chunk, and `codec` is what to expect until one is read.
    blosc,
    nvcomp_container,
  };

  Framing framing = none;
  StreamCodec codec = StreamCodec::lz4;
  Wrapper wrapper = Wrapper::none;
  /// What a stream usually decodes to; 0 for the whole chunk.
  std::uint32_t usual_stream_size = 0;
};

enum class Shuffle : std::uint8_t { none, byte, bit };

/// How the configuration asks a compressor to encode.
struct Compression {
  /// These four are Blosc's. An automatic shuffle is resolved.
  StreamCodec codec = StreamCodec::lz4;
  Shuffle shuffle = Shuffle::none;
  std::uint32_t typesize = 1;
  /// 0 leaves it to the encoder.
  std::uint32_t block_size = 0;
  /// For bare LZ4, its acceleration.
  int level = 0;
  /// Whether Blosc's LZ4 is lz4hc.
  bool thorough = false;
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
