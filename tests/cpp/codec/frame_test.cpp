// The framing parsers, on what the reference libraries write and on every truncation of it. Each
// truncation is a copy of its own size, so that a sanitizer sees a read past its end.
#include <blosc.h>
#include <gtest/gtest.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "codec/framing/blosc_frame.hpp"
#include "codec/framing/stream_frame.hpp"
#include "support/sample_bytes.hpp"

namespace zj::codec_frame_test {
namespace {

using Data = std::vector<std::uint8_t>;
using Parser = Frame (*)(const std::uint8_t*, std::uint64_t);

Data first(ConstBytes data, std::size_t size) { return {data.begin(), data.begin() + size}; }
Frame parse(Parser parser, const Data& data) { return parser(data.data(), data.size()); }

Data with_word(Data data, std::size_t at, std::uint32_t word) {
  for (unsigned i = 0; i < 4; ++i) data.at(at + i) = word >> (8 * i);
  return data;
}

// ---- Blosc

Data blosc(const Data& data, const char* codec, int shuffle, std::size_t typesize, int threads = 1,
           int level = 5) {
  Data chunk(data.size() + BLOSC_MAX_OVERHEAD);
  chunk.resize(blosc_compress_ctx(level, shuffle, typesize, data.size(), data.data(), chunk.data(),
                                  chunk.size(), codec, 1024, threads));
  return chunk;
}

bool is_corrupt(const Data& chunk) {
  try {
    parse_blosc_table(parse_blosc_header(chunk, chunk.size()), chunk);
  } catch (const Error& error) {
    return error.code() == ErrorCode::corrupt_chunk;
  }
  return false;
}

/// Undoes `header.shuffle` from its definition.
Data unshuffle(const BloscHeader& header, const Data& block) {
  const Shuffle shuffle = header.shuffle(block.size());
  const std::size_t count = block.size() / header.typesize;
  Data bytes = block;
  for (std::size_t i = 0; shuffle != Shuffle::none && i < count * header.typesize; ++i) {
    const std::size_t element = i / header.typesize;
    const std::uint8_t* plane = &block[i % header.typesize * count];
    bytes[i] = shuffle == Shuffle::byte ? plane[element] : 0;
    for (unsigned bit = 0; shuffle == Shuffle::bit && bit < 8; ++bit) {
      bytes[i] |= ((plane[((bit * count) + element) / 8] >> (element % 8)) & 1U) << bit;
    }
  }
  return bytes;
}

/// Decodes a block of lz4 or zstd as a GPU would, stream by stream. Empty on failure.
Data decode_streams(const BloscHeader& header, ConstBytes stored, std::uint32_t size) {
  const std::uint32_t count = header.stream_count(size);
  std::array<StreamSpan, kMaxSplits> streams{};
  if (!split_blosc_block(stored.data(), stored.size(), count, streams.data())) return {};
  Data block(size);
  const std::uint32_t part = size / count;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto* from = reinterpret_cast<const char*>(&stored[streams.at(i).offset]);
    auto* to = reinterpret_cast<char*>(&block[i * part]);
    if (streams.at(i).size == part) {
      std::copy_n(from, part, to);
    } else if (header.codec() == StreamCodec::lz4) {
      LZ4_decompress_safe(from, to, streams.at(i).size, part);
    } else {
      ZSTD_decompress(to, part, from, streams.at(i).size);
    }
  }
  return unshuffle(header, block);
}

void check_blocks(const Data& data, const Data& chunk) {
  const BloscHeader header = parse_blosc_header(first(chunk, kBloscHeaderSize), chunk.size());
  ASSERT_FALSE(header.memcpyed());
  const auto blocks = parse_blosc_table(header, first(chunk, header.table_end()));
  ASSERT_GT(blocks.size(), 1);
  Data whole;
  for (std::uint32_t i = 0; i < blocks.size(); ++i) {
    const Data stored = first(ConstBytes(chunk).subspan(blocks[i].offset), blocks[i].size);
    Data block(header.size_of(i));
    decode_blosc_block(header, stored, block);
    ASSERT_TRUE(decode_streams(header, stored, block.size()) == block) << "block " << i;
    whole.insert(whole.end(), block.begin(), block.end());
  }
  EXPECT_TRUE(whole == data);
}

/// Frames `data` with streams that are stored as they are, and has c-blosc read the chunk.
void check_made_header(const Compression& compression, const Data& data) {
  BloscHeader header = make_blosc_header(compression, data.size());
  Data chunk(header.table_end());
  Data expected;
  auto next = data.begin();
  for (std::uint32_t i = 0; i < header.block_count(); ++i) {
    const std::uint32_t size = header.size_of(i);
    const std::uint32_t part = size / header.stream_count(size);
    const Data block = unshuffle(header, {next, next + size});
    expected.insert(expected.end(), block.begin(), block.end());
    store_le(&chunk[kBloscHeaderSize + (std::size_t{4} * i)], chunk.size(), 4);
    for (std::uint32_t at = 0; at < size; at += part, next += part) {
      chunk.resize(chunk.size() + 4);
      store_le(&chunk[chunk.size() - 4], part);
      chunk.insert(chunk.end(), next, next + part);
    }
  }
  header.stored_size = chunk.size();
  write_blosc_header(header, chunk.data());
  Data decoded(data.size());
  ASSERT_EQ(blosc_decompress_ctx(chunk.data(), decoded.data(), decoded.size(), 1), data.size());
  EXPECT_TRUE(decoded == expected);

  chunk.resize(kBloscHeaderSize);
  write_blosc_header(as_memcpyed(header), chunk.data());
  chunk.insert(chunk.end(), data.begin(), data.end());
  ASSERT_EQ(blosc_decompress_ctx(chunk.data(), decoded.data(), decoded.size(), 1), data.size());
  EXPECT_TRUE(decoded == data);
}

TEST(BloscFrame, MadeHeadersAreReadByBlosc) {
  for (const StreamCodec codec : {StreamCodec::lz4, StreamCodec::zstd}) {
    for (const Shuffle shuffle : {Shuffle::none, Shuffle::byte, Shuffle::bit}) {
      for (const std::uint32_t typesize : {1, 3, 4, 17, 200, 300}) {
        for (const std::size_t size : {2, 100, 5001}) {
          check_made_header({codec, shuffle, typesize, 2048}, sample_bytes(size, 3));
          check_made_header({codec, shuffle, typesize, 7}, sample_bytes(size, 3));
        }
      }
    }
  }
}

TEST(BloscFrame, MadeHeadersHaveTheBlocksOfBlosc) {
  const Data zeros(kMiB + 4000);
  const auto expect_same = [&](const char* name, const Compression& how, std::size_t size) {
    Data chunk(size + kBloscHeaderSize);
    chunk.resize(blosc_compress_ctx(how.level, BLOSC_NOSHUFFLE, how.typesize, size, zeros.data(),
                                    chunk.data(), chunk.size(), name, how.block_size, 1));
    const BloscHeader theirs = parse_blosc_header(chunk, chunk.size());
    const BloscHeader ours = make_blosc_header(how, size);
    EXPECT_EQ(ours.block_size, theirs.block_size)
        << name << " " << how.level << ", " << how.typesize << ", " << how.block_size;
    EXPECT_EQ(ours.stream_count(ours.block_size), theirs.stream_count(theirs.block_size));
  };
  for (const std::uint32_t typesize : {1, 3, 8, 17}) {
    for (int level = 1; level <= 9; ++level) {
      Compression how{.codec = StreamCodec::lz4, .typesize = typesize, .level = level};
      expect_same("lz4", how, zeros.size());
      expect_same("lz4", how, 5000);
      how.thorough = true;
      expect_same("lz4hc", how, zeros.size());
      if (typesize == 3) expect_same("zstd", {StreamCodec::zstd, {}, 3, 0, level}, zeros.size());
    }
    for (const std::uint32_t stated : {7, 1003, 16384, 300000}) {
      expect_same("lz4", {StreamCodec::lz4, {}, typesize, stated, 1}, zeros.size());
      expect_same("zstd", {StreamCodec::zstd, {}, typesize, stated, 1}, 9000);
    }
  }
}

TEST(BloscFrame, BlocksInGroupsOfEightAreBitShuffled) {
  const BloscHeader odd = make_blosc_header({StreamCodec::zstd, Shuffle::bit, 4, 1003}, 9000);
  const BloscHeader whole = in_groups_of_eight(odd);
  EXPECT_TRUE(skips_bit_shuffle(odd));
  EXPECT_FALSE(skips_bit_shuffle(whole));
  EXPECT_EQ(whole.block_size, 992);
  EXPECT_EQ(whole.stream_count(992), 1);
  EXPECT_EQ(whole.shuffle(992), Shuffle::bit);
  EXPECT_EQ(whole.codec(), StreamCodec::zstd);
}

TEST(BloscFrame, BlocksAndTheirStreamsDecodeOnTheirOwn) {
  // The last block is short, and ends inside an element.
  Data data = sample_bytes(70'001, 3);
  std::fill(data.begin() + 30'000, data.end() - 5000, 0);
  for (const char* codec : {"lz4", "zstd"}) {
    for (const int shuffle : {BLOSC_NOSHUFFLE, BLOSC_SHUFFLE, BLOSC_BITSHUFFLE}) {
      for (const std::size_t typesize : {1, 3, 4, 16, 17}) {
        SCOPED_TRACE(testing::Message() << codec << ' ' << shuffle << ' ' << typesize);
        check_blocks(data, blosc(data, codec, shuffle, typesize, 2));
      }
    }
  }
}

TEST(BloscFrame, TheHeaderNamesTheCodec) {
  const Data data = sample_bytes(4096, 1);
  const auto codec_of = [&](const char* name) {
    const Data chunk = blosc(data, name, BLOSC_SHUFFLE, 4);
    return parse_blosc_header(chunk, chunk.size()).codec();
  };
  EXPECT_EQ(codec_of("blosclz"), StreamCodec::blosclz);
  EXPECT_EQ(codec_of("lz4hc"), StreamCodec::lz4);
  EXPECT_EQ(codec_of("snappy"), StreamCodec::snappy);
  EXPECT_EQ(codec_of("zlib"), StreamCodec::deflate);
  EXPECT_EQ(codec_of("zstd"), StreamCodec::zstd);
}

TEST(BloscFrame, BlocksMayBeStoredInAnyOrder) {
  const Data chunk = blosc(sample_bytes(3000, 3), "zstd", BLOSC_SHUFFLE, 4);
  const BloscHeader header = parse_blosc_header(chunk, chunk.size());
  auto blocks = parse_blosc_table(header, chunk);
  ASSERT_EQ(blocks.size(), 3);
  std::swap(blocks[0], blocks[2]);
  const Data swapped = with_word(with_word(chunk, 16, blocks[0].offset), 24, blocks[2].offset);
  EXPECT_EQ(parse_blosc_table(header, swapped), blocks);
}

TEST(BloscFrame, EveryTruncationIsRefused) {
  for (const int level : {0, 5}) {
    const Data chunk = blosc(sample_bytes(1024, 2), "lz4", BLOSC_SHUFFLE, 4, 1, level);
    const BloscHeader header = parse_blosc_header(chunk, chunk.size());
    ASSERT_EQ(header.memcpyed(), level == 0);
    for (std::size_t size = 0; size < chunk.size(); ++size) {
      ASSERT_TRUE(is_corrupt(first(chunk, size))) << size;
    }
    if (level == 0) continue;
    ASSERT_EQ(header.stream_count(1024), 4);
    const ConstBytes block = ConstBytes(chunk).subspan(header.table_end());
    std::array<StreamSpan, 4> streams{};
    for (std::size_t size = 0; size <= block.size(); ++size) {
      ASSERT_EQ(split_blosc_block(first(block, size).data(), size, 4, streams.data()),
                size == block.size());
    }
  }
}

TEST(BloscFrame, AnImpossibleHeaderOrTableIsRefused) {
  const Data chunk = blosc(sample_bytes(3000, 3), "zstd", BLOSC_SHUFFLE, 4);
  ASSERT_FALSE(is_corrupt(chunk));
  const auto start = load_le<std::uint32_t>(chunk.data());
  EXPECT_TRUE(is_corrupt(with_word(chunk, 0, start + 1))) << "format version";
  EXPECT_TRUE(is_corrupt(with_word(chunk, 0, start | 0x00E00000U))) << "codec";
  EXPECT_TRUE(is_corrupt(with_word(chunk, 0, start + 0x100))) << "the codec's version";
  EXPECT_TRUE(is_corrupt(with_word(chunk, 0, start | 0x00020000U))) << "memcpyed, but shorter";
  EXPECT_TRUE(is_corrupt(with_word(chunk, 0, start & 0x00FFFFFFU))) << "type size";
  EXPECT_TRUE(is_corrupt(with_word(chunk, 4, UINT32_MAX))) << "decoded size";
  for (const std::uint32_t block_size : {0, 1, 3001}) {
    EXPECT_TRUE(is_corrupt(with_word(chunk, 8, block_size))) << block_size;
  }
  // Inside the table, on another block, and past the end.
  for (const std::size_t offset : {std::size_t{27}, std::size_t{28}, chunk.size(), SIZE_MAX}) {
    EXPECT_TRUE(is_corrupt(with_word(chunk, 20, offset))) << offset;
  }
}

// ---- zstd

Data zstd(const Data& data, bool sized, bool checksum) {
  ZSTD_CCtx* const context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, sized);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, checksum);
  Data frame(ZSTD_compressBound(data.size()));
  frame.resize(ZSTD_compress2(context, frame.data(), frame.size(), data.data(), data.size()));
  ZSTD_freeCCtx(context);
  return frame;
}

void check_zstd(const Data& data, bool sized, bool checksum) {
  Data stored = zstd(data, sized, checksum);
  const std::size_t size = stored.size();
  for (std::size_t cut = 0; cut < size; cut += cut < 300 || size - cut < 2000 ? 1 : 997) {
    ASSERT_EQ(parse(parse_zstd_frame, first(stored, cut)).size, 0) << cut;
  }
  stored.resize(size + 16, 0xFF);
  const Frame frame = parse(parse_zstd_frame, stored);
  EXPECT_EQ(frame.size, size);
  EXPECT_EQ(frame.stream.size, size);
  EXPECT_EQ(frame.sized, sized || data.empty());
  EXPECT_TRUE(frame.sized ? frame.decoded_size == data.size() : frame.decoded_size >= data.size());
  EXPECT_EQ(frame.checksum, checksum ? DigestKind::xxh64 : DigestKind::none);
  EXPECT_EQ(frame.digest, checksum ? load_le<std::uint32_t>(&stored[size - 4]) : 0);
}

TEST(StreamFrame, ZstdFramesAreMeasuredAndTheirTruncationsRefused) {
  // Either side of each width of the size field, in raw, run and compressed blocks.
  for (const std::size_t size : {0, 1, 255, 256, 65'791, 65'792, 300'000}) {
    for (const unsigned limit : {1, 4, 256}) {
      SCOPED_TRACE(testing::Message() << size << " below " << limit);
      const Data data = sample_bytes(size, limit);
      check_zstd(data, true, limit == 4);
      check_zstd(data, false, limit != 4);
    }
  }
}

TEST(StreamFrame, ASkippableZstdFrameHasNoStream) {
  const Data stored = with_word(with_word(Data(11), 0, ZSTD_MAGIC_SKIPPABLE_START + 9), 4, 3);
  const Frame frame = parse(parse_zstd_frame, stored);
  EXPECT_EQ(frame.size, stored.size());
  EXPECT_EQ(frame.stream.size + frame.decoded_size, 0);
  EXPECT_EQ(parse(parse_zstd_frame, first(stored, 10)).size, 0);
  EXPECT_EQ(parse(parse_zstd_frame, with_word(stored, 4, UINT32_MAX)).size, 0);
}

TEST(StreamFrame, AZstdFrameThatAGpuMustNotSeeIsRefused) {
  // The magic number, flags, the size and then one raw block.
  const Data stored = zstd(sample_bytes(100, 256), true, false);
  ASSERT_EQ(parse(parse_zstd_frame, stored).size, 4 + 1 + 1 + 3 + 100);
  const auto size_with = [&](std::size_t at, std::uint8_t bits) {
    Data changed = stored;
    changed[at] |= bits;
    return parse(parse_zstd_frame, changed).size;
  };
  EXPECT_EQ(size_with(4, 0x08), 0) << "the reserved flag";
  EXPECT_EQ(size_with(5, 0x80), 0) << "more content than its blocks hold";
  EXPECT_EQ(size_with(6, 0x06), 0) << "the reserved block type";
  Data needy = stored;
  needy[4] |= 0x01U;
  needy.insert(needy.begin() + 5, 42);
  EXPECT_EQ(parse(parse_zstd_frame, needy).size, 0) << "a dictionary";
}

// ---- Wrappers that do not state their own length

Data deflate(decltype(&libdeflate_zlib_compress) compress, const Data& data) {
  libdeflate_compressor* const state = libdeflate_alloc_compressor(6);
  Data stored(data.size() + 100);
  stored.resize(compress(state, data.data(), data.size(), stored.data(), stored.size()));
  libdeflate_free_compressor(state);
  return stored;
}

/// Returns the bare stream. No truncation may yield one that reaches outside its bytes.
Data stream_of(Parser parser, const Data& stored) {
  for (std::size_t size = 0; size < stored.size(); ++size) {
    const auto [offset, length] = parse(parser, first(stored, size)).stream;
    EXPECT_TRUE(offset <= size && length <= size - offset) << size;
  }
  const Frame frame = parse(parser, stored);
  EXPECT_EQ(frame.size, stored.size());
  return first(ConstBytes(stored).subspan(frame.stream.offset), frame.stream.size);
}

TEST(StreamFrame, ZlibYieldsItsStreamAndDigest) {
  const Data data = sample_bytes(1000, 4);
  Data stored = deflate(libdeflate_zlib_compress, data);
  EXPECT_EQ(stream_of(parse_zlib_frame, stored), deflate(libdeflate_deflate_compress, data));
  const Frame frame = parse(parse_zlib_frame, stored);
  EXPECT_EQ(frame.checksum, DigestKind::adler32);
  EXPECT_EQ(frame.digest, libdeflate_adler32(1, data.data(), data.size()));
  ++stored[1];
  EXPECT_EQ(parse(parse_zlib_frame, stored).size, 0) << "a wrong header check";
  stored[1] = 0xBB;
  EXPECT_EQ(parse(parse_zlib_frame, stored).size, 0) << "a dictionary";
}

TEST(StreamFrame, GzipSkipsEveryOptionalField) {
  const Data data = sample_bytes(1000, 4);
  // By their flags, from the last in the header to the first.
  const std::array<std::pair<unsigned, Data>, 4> fields{{{0x02, {0xAB, 0xCD}},
                                                         {0x10, {'n', 'o', 't', 'e', 0}},
                                                         {0x08, {'a', 0}},
                                                         {0x04, {4, 0, 'z', 'j', 0, 0}}}};
  for (unsigned flags = 0; flags < 0x20; flags += 2) {
    Data stored = deflate(libdeflate_gzip_compress, data);
    stored[3] = flags;
    for (const auto& [flag, bytes] : fields) {
      if ((flags & flag) != 0) stored.insert(stored.begin() + 10, bytes.begin(), bytes.end());
    }
    EXPECT_EQ(stream_of(parse_gzip_frame, stored), deflate(libdeflate_deflate_compress, data));
    const Frame frame = parse(parse_gzip_frame, stored);
    EXPECT_EQ(frame.checksum, DigestKind::crc32);
    EXPECT_EQ(frame.digest, libdeflate_crc32(0, data.data(), data.size()));
    EXPECT_TRUE(frame.sized && frame.decoded_size == data.size());
  }
}

TEST(StreamFrame, Lz4AndSnappyStateTheirDecodedSizes) {
  for (const std::size_t size : {1, 127, 128, 16'383, 16'384, 70'000}) {
    const std::vector<char> data(size, 'x');
    Data stored(snappy_max_compressed_length(size));
    std::size_t length = stored.size();
    snappy_compress(data.data(), size, reinterpret_cast<char*>(stored.data()), &length);
    const Data snappy = first(stored, length);
    EXPECT_EQ(stream_of(parse_snappy_frame, snappy), snappy);
    EXPECT_EQ(parse(parse_snappy_frame, snappy).decoded_size, size);

    length = LZ4_compress_default(data.data(), reinterpret_cast<char*>(&stored[4]), size,
                                  stored.size() - 4);
    const Data lz4 = with_word(first(stored, 4 + length), 0, size);
    EXPECT_EQ(stream_of(parse_lz4_frame, lz4), Data(lz4.begin() + 4, lz4.end()));
    EXPECT_EQ(parse(parse_lz4_frame, lz4).decoded_size, size);
  }
  EXPECT_EQ(parse(parse_snappy_frame, Data(8, 0x80)).size, 0) << "a size without end";
}

}  // namespace
}  // namespace zj::codec_frame_test
