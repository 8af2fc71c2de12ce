// The headers of a block and of its two sections (RFC 8878, section 3.1.1).
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"

namespace zj::decode::zstd {

inline constexpr std::uint32_t kLargestBlock = 128 * kKiB;

enum class LiteralKind : std::uint8_t { raw, repeated, coded, coded_as_before };

/// A raw block, or one of a repeated byte, is a block of such literals without sequences.
struct Block {
  /// What follows the literals' header, and what follows the sequences' header.
  Input literals;
  Input sequences;
  std::uint32_t literal_count;
  std::uint32_t sequence_count;
  LiteralKind kind;
  bool four_streams;
  bool last;
  /// Two bits for each field, from the top.
  std::uint8_t modes;

  [[nodiscard]] ZJ_TEAM std::uint32_t mode(std::uint32_t field) const {
    return (modes >> (6 - (2 * field))) & 3U;
  }
};

/// Drops the section from `input`.
ZJ_TEAM bool read_literal_section(Input& input, Block& block) {
  const std::uint64_t bits = bits_at(input, 0);
  block.kind = static_cast<LiteralKind>(bits & 3U);
  const std::uint32_t format = (bits >> 2U) & 3U;
  std::uint32_t header = 0;
  std::uint32_t size = 0;
  if (block.kind >= LiteralKind::coded) {
    header = most(format, 1U) + 2;
    const std::uint32_t width = (4 * header) - 2;
    block.literal_count = low_bits(bits >> 4U, width);
    block.four_streams = format != 0;
    size = low_bits(bits >> (4 + width), width);
  } else {
    header = format == 1 ? 2 : format == 3 ? 3 : 1;
    block.literal_count = low_bits(bits, 8 * header) >> (header == 1 ? 3U : 4U);
    size = block.kind == LiteralKind::raw ? block.literal_count : 1;
  }
  if (header + size > input.size || block.literal_count > kLargestBlock) return false;
  block.literals = input.part(header, size);
  input = input.from(header + size);
  return true;
}

ZJ_TEAM bool read_sequence_header(Input input, Block& block) {
  const std::uint64_t bits = bits_at(input, 0);
  const std::uint32_t first = bits & 0xFFU;
  const std::uint32_t header = first < 128 ? 1 : first < 255 ? 2 : 3;
  block.sequence_count = header == 1   ? first
                         : header == 2 ? ((first - 128) << 8U) | low_bits(bits >> 8U, 8)
                                       : 0x7F00 + low_bits(bits >> 8U, 16);
  if (block.sequence_count == 0) return header == input.size;
  if (header >= input.size) return false;
  block.modes = input.data[header];
  block.sequences = input.from(header + 1);
  return (block.modes & 3U) == 0;
}

struct BlockHeader {
  enum Type : std::uint8_t { kRaw, kRun, kCompressed, kReserved };
  static constexpr std::uint32_t kSize = 3;

  ZJ_TEAM explicit BlockHeader(const std::uint8_t* at)
      : length(load_le<std::uint32_t>(at, kSize) >> 3U),
        type(static_cast<Type>((at[0] >> 1U) & 3U)),
        last((at[0] & 1U) != 0) {}

  /// How many bytes follow it.
  [[nodiscard]] ZJ_TEAM std::uint32_t stored() const { return type == kRun ? 1 : length; }

  std::uint32_t length;
  Type type;
  bool last;
};

/// Drops the block from `input`.
ZJ_TEAM bool read_block(Input& input, Block& block) {
  if (input.size < BlockHeader::kSize) return false;
  const BlockHeader header(input.data);
  const std::uint32_t end = BlockHeader::kSize + header.stored();
  if (header.type == BlockHeader::kReserved || end > input.size) return false;
  Input content = input.part(BlockHeader::kSize, header.stored());
  input = input.from(end);
  block = {.literals = content,
           .literal_count = header.length,
           .kind = header.type == BlockHeader::kRaw ? LiteralKind::raw : LiteralKind::repeated,
           .last = header.last};
  return header.type != BlockHeader::kCompressed ||
         (header.length <= kLargestBlock && read_literal_section(content, block) &&
          read_sequence_header(content, block));
}

}  // namespace zj::decode::zstd
