// The framing of zstd, zlib, gzip, lz4 and snappy: where the bare stream lies, what it decodes to,
// and its checksum. The parsers read only inside the bytes they are given and run on either side.
#pragma once

#include <cstdint>

#include "base/portable.hpp"
#include "codec/streams.hpp"

namespace zj {

enum class DigestKind : std::uint8_t { none, adler32, crc32, xxh64 };

struct Frame {
  /// The bytes for the decoder: a whole zstd frame, or a stream without its wrapper. Empty for a
  /// skippable zstd frame.
  StreamSpan stream{};
  /// How many bytes the frame takes; 0 where it is malformed, truncated or needs a dictionary.
  std::uint64_t size = 0;
  /// The decoded size where `sized`. For zstd it is otherwise an upper bound.
  std::uint64_t decoded_size = 0;
  bool sized = false;
  DigestKind checksum = DigestKind::none;
  std::uint32_t digest = 0;
};

struct ZstdHeader {
  /// How many bytes it takes; 0 where it is malformed, truncated or needs a dictionary.
  std::uint32_t size = 0;
  bool sized = false;
  bool has_checksum = false;
  std::uint64_t content_size = 0;
};

/// The header of a zstd frame that is not skippable (RFC 8878, section 3.1.1.1).
ZJ_HOST_DEVICE inline ZstdHeader parse_zstd_header(const std::uint8_t* data, std::uint64_t size) {
  if (size < 6 || load_le<std::uint32_t>(data) != 0xFD2FB528U || (data[4] & 0x08U) != 0) return {};
  const unsigned flags = data[4];
  const unsigned single_segment = (flags >> 5U) & 1U;
  const unsigned dictionary_bytes = (1U << (flags & 3U)) >> 1U;
  const unsigned size_bytes = (flags >> 6U) == 0 ? single_segment : 1U << (flags >> 6U);
  const unsigned at = 6 - single_segment + dictionary_bytes;
  if (at + size_bytes > size) return {};
  if (load_le<std::uint32_t>(data + at - dictionary_bytes, dictionary_bytes) != 0) return {};
  return {
      .size = at + size_bytes,
      .sized = size_bytes != 0,
      .has_checksum = (flags & 0x04U) != 0,
      .content_size = load_le<std::uint64_t>(data + at, size_bytes) + (size_bytes == 2 ? 256 : 0)};
}

/// The zstd frame at the start of `data`, found by walking its blocks.
ZJ_HOST_DEVICE inline Frame parse_zstd_frame(const std::uint8_t* data, std::uint64_t size) {
  constexpr std::uint64_t kLargestBlock = 128 * kKiB;
  if (size < 8) return {};
  if ((load_le<std::uint32_t>(data) & 0xFFFFFFF0U) == 0x184D2A50U) {
    const std::uint64_t skipped = 8 + std::uint64_t{load_le<std::uint32_t>(data + 4)};
    return {.size = skipped <= size ? skipped : 0, .sized = true};
  }
  const ZstdHeader start = parse_zstd_header(data, size);
  if (start.size == 0) return {};

  std::uint64_t at = start.size;
  std::uint64_t bound = 0;
  for (bool last = false; !last;) {
    if (size - at < 3) return {};
    const auto header = load_le<std::uint32_t>(data + at, 3);
    const unsigned type = (header >> 1U) & 3U;  // raw, run of one byte, compressed, reserved
    const std::uint64_t length = header >> 3U;
    const std::uint64_t stored = type == 1 ? 1 : length;
    if (type == 3 || length > kLargestBlock || size - at - 3 < stored) return {};
    bound += type == 2 ? kLargestBlock : length;
    at += 3 + stored;
    last = (header & 1U) != 0;
  }
  if (start.content_size > bound) return {};

  Frame frame{.decoded_size = start.sized ? start.content_size : bound,
              .sized = start.sized || bound == 0};
  if (start.has_checksum) {
    if (size - at < 4) return {};
    frame.checksum = DigestKind::xxh64;
    frame.digest = load_le<std::uint32_t>(data + at);
    at += 4;
  }
  frame.size = at;
  frame.stream = {.offset = 0, .size = at};
  return frame;
}

/// All of `data` as one zlib stream (RFC 1950): Deflate, with a window of at most 32 KiB.
ZJ_HOST_DEVICE inline Frame parse_zlib_frame(const std::uint8_t* data, std::uint64_t size) {
  if (size < 8 || (data[0] & 0x8FU) != 8 || load_be<std::uint16_t>(data) % 31 != 0 ||
      (data[1] & 0x20U) != 0) {
    return {};
  }
  return {.stream = {.offset = 2, .size = size - 6},
          .size = size,
          .checksum = DigestKind::adler32,
          .digest = load_be<std::uint32_t>(data + size - 4)};
}

/// All of `data` as one gzip member (RFC 1952). Were there several, the size would be the last's.
ZJ_HOST_DEVICE inline Frame parse_gzip_frame(const std::uint8_t* data, std::uint64_t size) {
  if (size < 20 || load_le<std::uint32_t>(data, 3) != 0x088B1FU || (data[3] & 0xE0U) != 0) {
    return {};
  }
  const unsigned flags = data[3];
  const std::uint64_t trailer = size - 8;
  std::uint64_t at = 10;
  if ((flags & 0x04U) != 0) at += 2 + load_le<std::uint16_t>(data + at);
  for (unsigned text = 0x08; text <= 0x10; text <<= 1U) {  // a file name, then a comment
    if ((flags & text) == 0) continue;
    while (at < trailer && data[at] != 0) ++at;
    ++at;
  }
  if ((flags & 0x02U) != 0) at += 2;
  if (at >= trailer) return {};
  return {.stream = {.offset = at, .size = trailer - at},
          .size = size,
          .decoded_size = load_le<std::uint32_t>(data + trailer + 4),
          .sized = true,
          .checksum = DigestKind::crc32,
          .digest = load_le<std::uint32_t>(data + trailer)};
}

/// An LZ4 block behind its decoded size, as numcodecs writes it.
ZJ_HOST_DEVICE inline Frame parse_lz4_frame(const std::uint8_t* data, std::uint64_t size) {
  if (size < 5) return {};
  return {.stream = {.offset = 4, .size = size - 4},
          .size = size,
          .decoded_size = load_le<std::uint32_t>(data),
          .sized = true};
}

/// A Snappy stream, which starts with its decoded size as a varint.
ZJ_HOST_DEVICE inline Frame parse_snappy_frame(const std::uint8_t* data, std::uint64_t size) {
  Frame frame{.stream = {.offset = 0, .size = size}, .size = size, .sized = true};
  for (unsigned i = 0; i < 5 && i < size; ++i) {
    frame.decoded_size |= std::uint64_t{data[i] & 0x7FU} << (7 * i);
    if (data[i] < 0x80) return frame;
  }
  return {};
}

}  // namespace zj
