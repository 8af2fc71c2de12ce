// The chain's contract with the planner, and damaged chunks under the sanitizers. The Python tests
// compare decoded values with other implementations.
#include <blosc.h>
#include <bzlib.h>
#include <crc32c/crc32c.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <zstd.h>

#include <cstring>

#include "base/error.hpp"
#include "codec/chain.hpp"

namespace zj::codec_chain_test {
namespace {

using Data = std::vector<std::uint8_t>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

CodecChain chain_of(const std::string& name, const std::string& text) {
  const auto read = [&](const std::string& asked) {
    return asked == name ? std::optional(text) : std::nullopt;
  };
  return CodecChain(*load_node(read, false)->array);
}

CodecChain v3_chain(const std::string& codecs, const std::string& chunks = "[4, 6, 8]",
                    const std::string& type = R"("uint16", "fill_value": 7)") {
  return chain_of("zarr.json",
                  R"({"zarr_format": 3, "node_type": "array", "chunk_key_encoding": "default",
                      "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": )" +
                      chunks + R"(}}, "shape": )" + chunks + R"(, "data_type": )" + type +
                      R"(, "codecs": [)" + codecs + "]}");
}

CodecChain v2_chain(const std::string& members) {
  return chain_of(".zarray",
                  R"({"zarr_format": 2, "shape": [4, 6], "chunks": [4, 6], )" + members + "}");
}

std::string codec(const std::string& name, const std::string& settings) {
  return R"({"name": ")" + name + R"(", "configuration": {)" + settings + "}}";
}

std::string shard(const std::string& chunk_shape, const std::string& codecs = R"("bytes")",
                  const std::string& index_codecs = R"("bytes")") {
  return codec("sharding_indexed", R"("chunk_shape": )" + chunk_shape + R"(, "codecs": [)" +
                                       codecs + R"(], "index_codecs": [)" + index_codecs + "]");
}

Data operator+(Data a, const Data& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

template <class T>
Data bytes_of(std::initializer_list<T> values) {
  Data data(values.size() * sizeof(T));
  std::memcpy(data.data(), values.begin(), data.size());
  return data;
}

Data decode(const CodecChain& chain, const Data& stored, const Shape& shape, std::size_t size) {
  Data out(size);
  StringHeap strings;
  chain.decode(stored, shape, out, strings);
  return out;
}

Data encode(const std::string& name, Data data) {
  Data out(data.size() + 1000);
  auto* from = reinterpret_cast<char*>(data.data());
  auto* to = reinterpret_cast<char*>(out.data());
  std::size_t size = 0;
  if (name == "blosc") {
    size = blosc_compress_ctx(5, 1, 2, data.size(), from, to, out.size(), "lz4", 0, 1);
  } else if (name == "zstd") {
    size = ZSTD_compress(to, out.size(), from, data.size(), 1);
  } else if (name == "lz4") {
    out.resize(LZ4_compress_default(from, to, data.size(), out.size()));
    return bytes_of({static_cast<std::uint32_t>(data.size())}) + out;
  } else if (name == "bz2") {
    unsigned room = out.size();
    BZ2_bzBuffToBuffCompress(to, &room, from, data.size(), 1, 0, 0);
    size = room;
  } else if (name == "lzma") {
    lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, data.data(), data.size(), out.data(),
                            &size, out.size());
  } else if (name == "crc32c") {
    return data + bytes_of({crc32c_value(data.data(), data.size())});
  } else {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
        libdeflate_alloc_compressor(6), libdeflate_free_compressor);
    const auto compress = name == "gzip" ? libdeflate_gzip_compress : libdeflate_zlib_compress;
    size = compress(compressor.get(), from, data.size(), to, out.size());
  }
  out.resize(size);
  return out;
}

Data ramp(std::size_t size) {
  Data data(size);
  for (std::size_t i = 0; i < size; ++i) data[i] = (i / 5) % 23;
  return data;
}

bool is_corrupt(const CodecChain& chain, const Data& stored, const Shape& shape, std::size_t size) {
  try {
    decode(chain, stored, shape, size);
    return false;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::corrupt_chunk) << error.what();
    return true;
  }
}

// Every truncation is caught. Not every changed byte can be, but none may do harm.
void expect_withstands_damage(const CodecChain& chain, const Data& stored, const Shape& shape,
                              std::size_t size) {
  EXPECT_FALSE(is_corrupt(chain, stored, shape, size));
  for (std::size_t at = 0; at < stored.size(); ++at) {
    EXPECT_TRUE(is_corrupt(chain, {stored.begin(), stored.begin() + at}, shape, size)) << at;
    for (const std::uint8_t flip : {0x01, 0xFF}) {
      Data changed = stored;
      changed[at] ^= flip;
      is_corrupt(chain, changed, shape, size);
    }
  }
}

TEST(CodecChain, LeavesLeadingTransposesAndByteOrderToPlacement) {
  const CodecChain chain = v3_chain(codec("transpose", R"("order": [1, 2, 0])") + "," +
                                    codec("transpose", R"("order": [0, 2, 1])") + "," +
                                    codec("bytes", R"("endian": "big")"));
  EXPECT_THAT(chain.order(), ElementsAre(1, 0, 2));
  EXPECT_EQ(chain.swap_unit(), 2);
  EXPECT_TRUE(chain.decode_program());
  EXPECT_EQ(decode(chain, ramp(384), {6, 4, 8}, 384), ramp(384));
  EXPECT_EQ(v2_chain(R"("dtype": ">c16")").swap_unit(), 8);
  EXPECT_THAT(v2_chain(R"("dtype": "|u1", "order": "F")").order(), ElementsAre(1, 0));
}

TEST(CodecChain, TheDecodeProgramFollowsWhatTheCodecsDo) {
  const auto program = [](const std::string& filters) {
    return v2_chain(R"("dtype": "<f4", "filters": [)" + filters + "]").decode_program();
  };
  const auto full = program(R"({"id": "bitround"}, {"id": "quantize", "dtype": "<f4"},
      {"id": "shuffle"}, {"id": "zlib"}, {"id": "fletcher32"}, {"id": "crc32"})");
  ASSERT_TRUE(full);
  EXPECT_EQ(full->shuffle, 4);
  EXPECT_EQ(full->compressor.wrapper, Wrapper::zlib);
  EXPECT_TRUE(full->checksummed);
  EXPECT_TRUE(program(R"({"id": "delta", "dtype": "<c8"})"));
  for (const char* filters :
       {R"({"id": "crc32"}, {"id": "zlib"})", R"({"id": "zlib"}, {"id": "shuffle"})",
        R"({"id": "zlib"}, {"id": "zstd"})", R"({"id": "shuffle", "elementsize": 5})",
        R"({"id": "bz2"})"}) {
    EXPECT_FALSE(program(filters)) << filters;
  }
}

TEST(CodecChain, LeavesOnlyElementWiseFiltersToPlacement) {
  const CodecChain chain = v2_chain(R"("dtype": "<f8", "filters": [
      {"id": "astype", "decode_dtype": "<f8", "encode_dtype": "<i4"},
      {"id": "delta", "dtype": "<i4", "astype": "<i2"}, {"id": "zstd"}])");
  EXPECT_EQ(chain.placement().item_size, 4);
  EXPECT_EQ(chain.placement().filters.back().to, Number::f64);
  const DecodeProgram program = chain.decode_program().value();
  ASSERT_EQ(program.passes.size(), 1);
  EXPECT_EQ(program.passes[0].scan.value().to, Number::i32);
  EXPECT_EQ(program.unpacked_size(400), 200);
  EXPECT_EQ(chain.encode_program().value().passes.back().result_size(400), 200);
}

TEST(CodecChain, VerifyReturnsWhatTheChecksumsCover) {
  const CodecChain chain = v3_chain(R"("bytes", "zstd", "crc32c", "crc32c")");
  Data stored = encode("crc32c", encode("crc32c", ramp(9)));
  EXPECT_EQ(chain.verify(stored).data(), stored.data());
  EXPECT_EQ(chain.verify(stored).size(), 9);
  stored[3] ^= 1;
  EXPECT_THAT([&] { return chain.verify(stored); }, ThrowsMessage<Error>(HasSubstr("crc32c")));
}

TEST(CodecChain, DescribesVersion2AsVersion3) {
  EXPECT_EQ(
      v2_chain(R"("dtype": "|u1", "filters": [{"id": "zlib", "level": 1}],
                        "compressor": {"id": "blosc", "cname": "lz4", "shuffle": -1})")
          .description(),
      R"([{"name":"bytes","configuration":{"endian":"little"}},)"
      R"({"name":"numcodecs.zlib","configuration":{"level":1}},)"
      R"({"name":"blosc","configuration":{"shuffle":"bitshuffle","typesize":1,"cname":"lz4"}}])");
}

TEST(CodecChain, RefusesInvalidChains) {
  std::string nested = R"("bytes")";
  for (int depth = 0; depth <= kMaxShardNesting; ++depth) nested = shard("[1, 1, 1]", nested);
  std::string many = R"("bytes")";
  for (std::size_t i = 0; i < kMaxCodecs; ++i) many += R"(, "crc32c")";
  const std::vector<std::pair<std::string, std::string>> cases{
      {codec("scale_offset", R"("scale": 2)"), "lack an array-to-bytes codec"},
      {R"("zstd", "bytes")", "no array-to-bytes codec comes before it"},
      {R"("bytes", "bytes")", "follows a codec that gives bytes"},
      {R"("vlen-utf8")", "cannot store the data type uint16"},
      {R"("packbits")", R"(the codec "packbits" is not supported)"},
      {codec("transpose", R"("order": [0, 1, 1])"), "must be a permutation"},
      {codec("scale_offset", R"("scale": 0)"), "must not be 0"},
      {codec("numcodecs.delta", R"("dtype": "<u8")"), "is uint64, but the codec is given uint16"},
      {shard("[4, 4, 4]"), "do not divide the shards' dimension 1"},
      {shard("[4, 6]"), "have 2 dimensions"},
      {shard("[1, 1, 1]", R"("bytes")", R"("bytes", "gzip")"), "must give a fixed size"},
      {nested, "nested more than 8 deep"},
      {many, "the limit is 32"}};
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { v3_chain(refused.first); }, ThrowsMessage<Error>(HasSubstr(refused.second)));
  }
}

TEST(Sharding, IsExposedOnlyWhereInnerChunksStandAlone) {
  const std::string transpose = codec("transpose", R"("order": [2, 1, 0])");
  const CodecChain chain = v3_chain(transpose + "," + shard("[8, 3, 2]"));
  ASSERT_NE(chain.sharding(), nullptr);
  EXPECT_FALSE(chain.decode_program());
  EXPECT_TRUE(chain.sharding()->inner().decode_program());
  EXPECT_EQ(v3_chain(shard("[1, 1, 1]") + R"(, "crc32c")").sharding(), nullptr);
  EXPECT_EQ(v3_chain(R"("scale_offset", )" + shard("[1, 1, 1]")).sharding(), nullptr);
}

TEST(Sharding, ChecksEveryIndexEntry) {
  const CodecChain chain = v3_chain(shard("[2]"), "[4]");
  const Sharding& sharding = *chain.sharding();
  const Shape grid{2};
  const auto index = [&](std::uint64_t offset, std::uint64_t size) {
    return sharding.decode_index(bytes_of({UINT64_MAX, UINT64_MAX, offset, size}), grid, 5 * kGiB);
  };
  EXPECT_THAT(index(4 * kGiB, 8), ElementsAre(Sharding::kAbsent, ByteRange{4 * kGiB, 8}));
  EXPECT_THROW(index(5 * kGiB, 1), Error);
  EXPECT_THROW(index(8, UINT64_MAX), Error);
  EXPECT_THROW(index(UINT64_MAX, 8), Error);
  EXPECT_EQ(sharding.index_range(grid, 40), (ByteRange{8, 32}));
  EXPECT_THROW(static_cast<void>(sharding.index_range(grid, 31)), Error);
}

TEST(Sharding, DecodesAWholeShard) {
  const CodecChain chain = v3_chain(shard("[2]", codec("bytes", R"("endian": "big")")), "[4]");
  const Data stored = Data{0, 1, 0, 2} + bytes_of<std::uint64_t>({UINT64_MAX, UINT64_MAX, 0, 4});
  EXPECT_EQ(decode(chain, stored, {4}, 8), bytes_of<std::uint16_t>({7, 7, 1, 2}));
  expect_withstands_damage(chain, stored, {4}, 8);
}

TEST(VariableLength, WithstandsDamage) {
  const CodecChain chain = v3_chain(R"("vlen-utf8")", "[2]", R"("string")");
  const Data start = bytes_of<std::uint32_t>({2, 0, 1});
  expect_withstands_damage(chain, start + Data{'a'}, {2}, 2 * sizeof(StringRef));
  EXPECT_TRUE(is_corrupt(chain, start + Data{0xFF}, {2}, 2 * sizeof(StringRef)));
}

class BytesCodec : public testing::TestWithParam<std::string> {};

TEST_P(BytesCodec, WithstandsDamage) {
  const CodecChain chain = v3_chain(R"("bytes", )" + quote(GetParam()), "[300]");
  const Data stored = encode(GetParam(), ramp(600));
  EXPECT_EQ(decode(chain, stored, {300}, 600), ramp(600));
  expect_withstands_damage(chain, stored, {300}, 600);
  for (const std::size_t size : {599, 601, 100000}) {
    EXPECT_TRUE(is_corrupt(chain, encode(GetParam(), ramp(size)), {300}, 600)) << size;
  }
}

// Between two compressors only a bound on the size is known.
TEST_P(BytesCodec, ExpandsUpToABoundAfterAnotherCompressor) {
  const CodecChain chain = v3_chain(R"("bytes", "gzip", )" + quote(GetParam()), "[50000]");
  const Data inner = encode("gzip", ramp(100000));
  EXPECT_EQ(decode(chain, encode(GetParam(), inner + Data(90000)), {50000}, 100000), ramp(100000));
  EXPECT_TRUE(is_corrupt(chain, encode(GetParam(), inner + Data(300000)), {50000}, 100000));
}

INSTANTIATE_TEST_SUITE_P(Codecs, BytesCodec,
                         testing::Values("blosc", "zstd", "lz4", "gzip", "zlib", "bz2", "lzma",
                                         "crc32c"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace zj::codec_chain_test
