#include "codec/framing/blosc_frame.hpp"

#include <blosc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace zj {
namespace {

constexpr unsigned kByteShuffle = 0x01;
constexpr unsigned kMemcpyed = 0x02;
constexpr unsigned kBitShuffle = 0x04;
constexpr unsigned kReserved = 0x08;
constexpr unsigned kDoNotSplit = 0x10;
constexpr unsigned kCodecShift = 5;
/// Of the format of each of Blosc's compressors.
constexpr std::uint8_t kCodecVersion = 1;
constexpr std::uint32_t kLeastSplitElements = 128;
constexpr std::uint32_t kLeastBlockSize = 128;

/// Whether a block is split into one stream for each byte of an element.
bool splits(const Compression& compression, std::uint32_t typesize, std::uint32_t block_size) {
  return compression.codec != StreamCodec::zstd && typesize <= kMaxSplits &&
         block_size / typesize >= kLeastSplitElements;
}

/// What c-blosc chooses for a long chunk.
std::uint32_t block_size_of(const Compression& compression, std::uint32_t typesize) {
  constexpr std::array kKiBByLevel{8U, 16U, 32U, 64U, 128U, 128U, 256U, 256U, 256U, 256U};
  std::uint32_t size = kKiBByLevel.at(compression.level) * kKiB;
  if (compression.thorough || compression.codec == StreamCodec::zstd ||
      compression.codec == StreamCodec::deflate) {
    size *= compression.level == 9 ? 4 : 2;
  }
  if (compression.block_size != 0) {
    size = std::clamp<std::uint32_t>(compression.block_size, kLeastBlockSize, BLOSC_MAX_BLOCKSIZE);
  }
  if (compression.level == 0 || !splits(compression, typesize, size)) return size;
  return std::clamp<std::uint32_t>(std::min<std::uint32_t>(size, 256 * kKiB) * typesize, 64 * kKiB,
                                   kMiB);
}

}  // namespace

std::uint32_t BloscHeader::size_of(std::uint32_t block) const {
  return std::min(block_size, decoded_size - (block * block_size));
}

std::uint32_t BloscHeader::stream_count(std::uint32_t size) const {
  const bool split = (flags & kDoNotSplit) == 0 && size == block_size && typesize <= kMaxSplits &&
                     size / typesize >= kLeastSplitElements;
  return split ? typesize : 1;
}

Shuffle BloscHeader::shuffle(std::uint32_t size) const {
  if ((flags & kByteShuffle) != 0 && typesize > 1) return Shuffle::byte;
  const std::uint32_t elements = size / typesize;
  if ((flags & kBitShuffle) != 0 && elements > 0 && elements % 8 == 0) return Shuffle::bit;
  return Shuffle::none;
}

StreamCodec BloscHeader::codec() const { return kBloscCodecs.at(flags >> kCodecShift); }

BloscHeader parse_blosc_header(ConstBytes start, std::uint64_t chunk_size) {
  if (start.size() < kBloscHeaderSize) {
    fail_corrupt("the chunk is truncated: {} bytes cannot hold a Blosc header", chunk_size);
  }
  const BloscHeader header{.codec_version = start[1],
                           .flags = start[2],
                           .typesize = start[3],
                           .decoded_size = load_le<std::uint32_t>(&start[4]),
                           .block_size = load_le<std::uint32_t>(&start[8]),
                           .stored_size = load_le<std::uint32_t>(&start[12])};
  if (start[0] != BLOSC_VERSION_FORMAT || (header.flags & kReserved) != 0) {
    fail_corrupt("not a Blosc 1 header (format version {}, flags {:#04x})", start[0], header.flags);
  }
  if (header.stored_size > chunk_size) {
    fail_corrupt("the chunk is truncated: its Blosc header says {} bytes, but it has {}",
                 header.stored_size, chunk_size);
  }
  if (header.typesize == 0 || header.block_size == 0 ||
      header.decoded_size > BLOSC_MAX_BUFFERSIZE ||
      (header.decoded_size > 0 && header.block_size > header.decoded_size)) {
    fail_corrupt("invalid Blosc header: {} bytes in blocks of {}, type size {}",
                 header.decoded_size, header.block_size, header.typesize);
  }
  if (header.memcpyed()) {
    if (header.stored_size != kBloscHeaderSize + header.decoded_size) {
      fail_corrupt("an uncompressed Blosc chunk of {} bytes claims to hold {}", header.stored_size,
                   header.decoded_size);
    }
    return header;
  }
  if (header.flags >> kCodecShift >= std::ssize(kBloscCodecs)) {
    fail_corrupt("the Blosc header names the unknown compressor {}", header.flags >> kCodecShift);
  }
  if (header.codec_version != kCodecVersion) {
    fail_corrupt("the Blosc header names the unknown version {} of its compressor",
                 header.codec_version);
  }
  if (header.table_end() > header.stored_size) {
    fail_corrupt("the Blosc table of {} blocks does not fit in {} bytes", header.block_count(),
                 header.stored_size);
  }
  if (header.block_size % header.stream_count(header.block_size) != 0) {
    fail_corrupt("Blosc blocks of {} bytes cannot be split by type size {}", header.block_size,
                 header.typesize);
  }
  return header;
}

BloscHeader make_blosc_header(const Compression& compression, std::uint32_t decoded_size) {
  const std::uint32_t typesize =
      compression.typesize <= BLOSC_MAX_TYPESIZE ? compression.typesize : 1;
  const std::uint32_t wanted = std::max(block_size_of(compression, typesize), typesize);
  const std::uint32_t elements = std::min(wanted, decoded_size) / typesize;

  const auto code = std::ranges::find(kBloscCodecs, compression.codec) - kBloscCodecs.begin();
  unsigned flags = static_cast<unsigned>(code) << kCodecShift;
  if (compression.shuffle == Shuffle::byte) flags |= kByteShuffle;
  if (compression.shuffle == Shuffle::bit) flags |= kBitShuffle;
  if (!splits(compression, typesize, elements * typesize)) flags |= kDoNotSplit;
  return {.codec_version = kCodecVersion,
          .flags = static_cast<std::uint8_t>(flags),
          .typesize = static_cast<std::uint8_t>(typesize),
          .decoded_size = decoded_size,
          .block_size = std::max(elements * typesize, 1U)};
}

BloscHeader in_groups_of_eight(BloscHeader header) {
  const std::uint32_t group = 8U * header.typesize;
  if (header.block_size > group) header.block_size -= header.block_size % group;
  return header;
}

bool skips_bit_shuffle(const BloscHeader& header) {
  return (header.flags & kBitShuffle) != 0 &&
         in_groups_of_eight(header).block_size != header.block_size;
}

BloscHeader as_memcpyed(BloscHeader header) {
  header.flags |= kMemcpyed;
  header.stored_size = kBloscHeaderSize + header.decoded_size;
  return header;
}

void write_blosc_header(const BloscHeader& header, std::uint8_t* to) {
  to[0] = BLOSC_VERSION_FORMAT;
  to[1] = header.codec_version;
  to[2] = header.flags;
  to[3] = header.typesize;
  store_le(to + 4, header.decoded_size);
  store_le(to + 8, header.block_size);
  store_le(to + 12, header.stored_size);
}

void check_blosc_size(const BloscHeader& header, std::uint64_t expected) {
  if (header.decoded_size != expected) {
    fail_corrupt("the Blosc header says {} decoded bytes, but the metadata implies {}",
                 header.decoded_size, expected);
  }
}

std::vector<ByteRange> parse_blosc_table(const BloscHeader& header, ConstBytes start) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> by_offset(header.block_count());
  for (std::uint32_t block = 0; block < by_offset.size(); ++block) {
    const auto offset = load_le<std::uint32_t>(&start[kBloscHeaderSize + (std::size_t{4} * block)]);
    if (offset < header.table_end() || offset >= header.stored_size) {
      fail_corrupt("the Blosc table puts block {} at byte {}, outside the chunk's data ({} to {})",
                   block, offset, header.table_end(), header.stored_size);
    }
    by_offset[block] = {offset, block};
  }
  if (!std::ranges::is_sorted(by_offset)) std::ranges::sort(by_offset);

  std::vector<ByteRange> blocks(by_offset.size());
  for (std::size_t i = 0; i < by_offset.size(); ++i) {
    const auto [offset, block] = by_offset[i];
    const auto end = i + 1 < by_offset.size() ? by_offset[i + 1].first : header.stored_size;
    if (end == offset) fail_corrupt("the Blosc table puts two blocks at byte {}", offset);
    blocks[block] = {.offset = offset, .size = end - offset};
  }
  return blocks;
}

// c-blosc has no call for one block, so the block is wrapped as a chunk of its own.
void decode_blosc_block(const BloscHeader& header, ConstBytes stored, Bytes out) {
  constexpr std::size_t kPrefix = kBloscHeaderSize + 4;
  constexpr std::size_t kLargestKept = 4 * kMiB;
  thread_local std::vector<std::uint8_t> kept;
  std::vector<std::uint8_t> once;
  auto& chunk = stored.size() <= kLargestKept ? kept : once;
  const std::size_t size = kPrefix + stored.size();
  if (chunk.size() < size) chunk.resize(size);

  BloscHeader alone = header;
  alone.decoded_size = alone.block_size = out.size();
  alone.stored_size = size;
  if (header.stream_count(alone.block_size) == 1) alone.flags |= kDoNotSplit;
  write_blosc_header(alone, chunk.data());
  store_le<std::uint32_t>(&chunk[kBloscHeaderSize], kPrefix);
  std::memcpy(&chunk[kPrefix], stored.data(), stored.size());

  const int decoded = blosc_decompress_ctx(chunk.data(), out.data(), out.size(), 1);
  if (std::cmp_not_equal(decoded, out.size())) {
    fail_corrupt("a Blosc block does not decode to its {} bytes (c-blosc returned {})", out.size(),
                 decoded);
  }
}

}  // namespace zj
