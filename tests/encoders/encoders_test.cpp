#include <gtest/gtest.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

#include "fields.hpp"
#include "judge.hpp"
#include "samples.hpp"

namespace zj::test {
namespace {

constexpr std::size_t kBlock = 128 * kKiB;

class Encoder : public testing::TestWithParam<DeviceCodec> {
 protected:
  static encode::Options options(std::uint8_t effort = 2) {
    return {.codec = GetParam(), .effort = effort};
  }

  static std::vector<Data> expect_valid(std::span<const Data> inputs,
                                        const encode::Options& chosen = options(),
                                        unsigned skew = 0x35) {
    std::vector<Data> streams = native_encode(chosen, inputs, skew);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      EXPECT_EQ(fault_of(GetParam(), streams[i], inputs[i]), "")
          << "stream " << i << " of " << inputs[i].size() << " bytes, effort " << +chosen.effort;
    }
    return streams;
  }

  Data noise(std::size_t size, unsigned values = 256) {
    Data bytes(size);
    std::ranges::generate(bytes, [&] { return random_() % values; });
    return bytes;
  }

  static Data joined(std::initializer_list<Data> parts) {
    Data all;
    for (const Data& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  std::mt19937 random_{7};  // NOLINT(*-random-generator-seed,cert-*,*-non-private-*)
};

INSTANTIATE_TEST_SUITE_P(All, Encoder, testing::ValuesIn(kEncodedCodecs),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(Encoder, TakesSizesEitherSideOfEveryBoundary) {
  std::vector<std::size_t> sizes(40);
  std::iota(sizes.begin(), sizes.end(), 0);
  for (const std::size_t edge : {64, 256, 270, 1024, 4096, 8192, 16384, 65535, 65792, 131072}) {
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  }
  std::vector<Data> inputs;
  for (const std::size_t size : sizes) {
    inputs.insert(inputs.end(), {Data(size, 7), noise(size), noise(size, 100)});
  }
  // LZ4's rules for the end reach back into the block before the last.
  for (const std::size_t more : {3, 4, 5, 6, 11, 12, 13}) inputs.emplace_back(kBlock + more, 7);
  expect_valid(inputs);
}

TEST_P(Encoder, TakesValuesOfEveryTextureAtEveryEffort) {
  for (const std::uint8_t effort : {0, 1, 2, 8}) {
    std::vector<Data> inputs;
    for (int i = 0; i < 4 * kTextures; ++i) {
      const std::size_t size = i % 4 == effort % 4 && i < 2 * kTextures
                                   ? kBlock + any_scale(kBlock, random_)
                                   : any_scale(40 * kKiB, random_);
      inputs.push_back(make_values(i % kTextures, size, random_));
    }
    expect_valid(inputs, options(effort), random_());
  }
}

TEST_P(Encoder, JoinsLiteralsAndMatchesAcrossBlocks) {
  const Data zeros(kBlock / 2);
  const Data three = noise(3 * kBlock);
  const auto streams =
      expect_valid(std::array{joined({three, zeros}), joined({zeros, three}),
                              joined({zeros, three, zeros, noise(300)}), Data((2 * kMiB) + 1, 9)});
  for (const Data& stream : std::span(streams).first(3)) {
    EXPECT_LT(stream.size(), three.size() + (three.size() / 100));
  }
  EXPECT_LT(streams[3].size(), GetParam() == DeviceCodec::zstd ? 100 : 2 * kMiB / 250);
}

TEST_P(Encoder, HasRoomForTheDensestMatches) {
  std::vector<Data> inputs;
  for (const std::size_t length : {3, 4}) {
    const Data words = noise(200 * length);
    Data& values = inputs.emplace_back();
    while (values.size() < kBlock) {
      const auto word = words.begin() + (random_() % 200 * length);
      values.insert(values.end(), word, word + length);
    }
  }
  // With one byte that changes, and three that never do.
  Data& values = inputs.emplace_back(noise(kBlock));
  for (std::size_t i = 0; i < kBlock; ++i) values[i] = i % 4 == 0 ? values[i] : i % 4;
  expect_valid(inputs);
}

TEST_P(Encoder, GivesTheSameBytesWhateverIsAroundAStream) {
  std::vector<Data> inputs;
  inputs.reserve(kTextures);
  for (int i = 0; i < kTextures; ++i) inputs.push_back(make_values(i, 1 + (20011 * i), random_));
  const std::vector<Data> together = expect_valid(inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    EXPECT_EQ(native_encode(options(), std::span(inputs).subspan(i, 1), random_()).front(),
              together[i]);
  }
}

TEST_P(Encoder, ListsManyStreams) {
  std::vector<Data> inputs(1030);
  for (Data& values : inputs) values = noise(random_() % 20);
  inputs[500] = Data(kBlock + 1);
  expect_valid(inputs, options(0));
  EXPECT_TRUE(native_encode(options(), {}).empty());
}

TEST_P(Encoder, WritesLongStreamsThatTheDecodersSplit) {
  Data values;
  for (const Field& field : make_fields(kBlock)) values = joined({values, field.values});
  const Data stream = expect_valid(std::span(&values, 1)).front();
  const Decoded decoded =
      native_decode(GetParam(), stream, values.size(), 0, decode::splitting_of(GetParam()));
  EXPECT_TRUE(decoded.split);
  EXPECT_TRUE(decoded.values == values);
}

TEST_P(Encoder, FindsAPlaneThatRepeatsAtAStride) {
  constexpr std::uint32_t kPlane = 30001;
  const Data plane = noise(GetParam() == DeviceCodec::zstd ? 5 * kPlane : kPlane);
  encode::Options hinted = options();
  hinted.strides[0] = 3 * kMiB;
  hinted.strides[1] = plane.size();
  const Data values = joined({plane, plane, plane});
  EXPECT_LT(expect_valid(std::span(&values, 1), hinted).front().size(), plane.size() * 11 / 10);
}

/// These take the far tables and the second parse, up to the ends of their blocks.
TEST_P(Encoder, TakesShortCopiesAndSparseValuesOfEveryElementSize) {
  for (const std::uint8_t element_size : {1, 2, 3, 4, 8}) {
    const std::size_t row = element_size * (3 + (random_() % 9));
    const Data table = noise(30000);
    Data rows;
    while (rows.size() < kBlock + 9000) {
      const auto first = table.begin() + (random_() % (table.size() / row) * row);
      rows.insert(rows.end(), first, first + row);
    }
    Data sparse(kBlock + (random_() % 2000));
    for (std::size_t i = 0; i < sparse.size(); i += element_size * (1 + (random_() % 9))) {
      sparse[i] = 1 + (random_() % 3);
    }
    encode::Options chosen = options();
    chosen.element_size = element_size;
    const std::array inputs{rows, sparse};
    const auto streams = expect_valid(inputs, chosen, random_());
    EXPECT_EQ(native_encode(chosen, inputs, random_()), streams);
  }
}

/// At the highest level of each effort that `matches_reference` claims.
TEST_P(Encoder, TakesAtMostATenthMoreSpaceThanTheReference) {
  constexpr std::size_t kSize = 2 * kBlock;
  const DeviceCodec codec = GetParam();
  const std::vector<int> levels = codec == DeviceCodec::deflate ? std::vector{1, 4, 6}
                                  : codec == DeviceCodec::zstd  ? std::vector{-1, 3}
                                                                : std::vector{1};
  const auto expect_close = [&](encode::Level level, int own, std::span<const Data> inputs) {
    ASSERT_TRUE(encode::matches_reference(codec, level));
    std::size_t native = 0;
    std::size_t reference = 0;
    for (const Data& stream : expect_valid(inputs, encode::options_of(codec, level))) {
      native += stream.size();
    }
    for (const Data& values : inputs) reference += reference_size(codec, own, values);
    EXPECT_LE(10 * native, 11 * reference) << "at level " << own;
  };
  for (const Field& field : make_fields(kSize)) {
    SCOPED_TRACE(field.name);
    for (const int level : levels) {
      expect_close({.value = level, .element_size = field.typesize}, level,
                   std::span(&field.values, 1));
      expect_close({.value = level}, level, cut(shuffled(field, Shuffle::byte, kSize), kSize));
    }
    if (codec == DeviceCodec::deflate) continue;
    expect_close({.value = 3, .of_blosc = true, .shuffle = Shuffle::bit},
                 codec == DeviceCodec::zstd ? 5 : 1,
                 cut(shuffled(field, Shuffle::bit, 32 * kKiB), 32 * kKiB));
  }
}

TEST(Encoders, LeaveHighLevelsAndOtherCodecsToTheHost) {
  EXPECT_TRUE(encode::matches_reference(DeviceCodec::zstd, {.value = 0}));
  EXPECT_FALSE(encode::matches_reference(DeviceCodec::zstd, {.value = 4}));
  EXPECT_FALSE(encode::matches_reference(DeviceCodec::zstd, {.value = 3, .of_blosc = true}));
  EXPECT_FALSE(encode::matches_reference(
      DeviceCodec::zstd,
      {.value = 3, .of_blosc = true, .shuffle = Shuffle::bit, .stream_size = 2 * kBlock}));
  EXPECT_FALSE(encode::matches_reference(DeviceCodec::deflate, {.value = 7}));
  EXPECT_FALSE(encode::matches_reference(DeviceCodec::deflate, {.value = 6, .of_blosc = true}));
  EXPECT_FALSE(encode::matches_reference(DeviceCodec::blosclz, {.value = 1}));
}

/// No stride tells of these repeats, which are rows of a table in a random order.
TEST(ZstdEncoder, FindsRepeatsAnywhereInItsWindow) {
  std::mt19937 random(5);  // NOLINT(*-random-generator-seed,cert-*)
  const encode::Options options = encode::options_of(DeviceCodec::zstd, {.element_size = 4});
  const Data table = make_fields(2 * kBlock).front().values;
  for (const std::size_t row : {1028, 4004, 200004}) {
    Data values;
    while (values.size() < 5 * kBlock) {
      const auto first = table.begin() + (random() % (table.size() / row) * row);
      values.insert(values.end(), first, first + row);
    }
    const Data stream = native_encode(options, std::span(&values, 1), random()).front();
    EXPECT_EQ(fault_of(DeviceCodec::zstd, stream, values), "");
    EXPECT_LE(10 * stream.size(), 11 * reference_size(DeviceCodec::zstd, 3, values)) << row;
  }
}

/// Only a streaming decoder holds a frame to its window.
TEST(ZstdEncoder, KeepsToItsWindow) {
  constexpr std::uint32_t kWindow = 2 * kMiB;
  std::mt19937 random(3);  // NOLINT(*-random-generator-seed,cert-*)
  Data values(kWindow + kBlock);
  std::generate_n(values.begin(), 4000, std::ref(random));
  std::copy_n(values.begin(), 2000, &values[kWindow]);
  std::copy_n(&values[2000], 2000, &values[kWindow + 2001]);
  const encode::Options options{.codec = DeviceCodec::zstd, .strides = {kWindow, kWindow + 1}};
  const Data stream = native_encode(options, std::span(&values, 1)).front();
  EXPECT_NEAR(static_cast<double>(stream.size()), 6150, 150);

  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  ZSTD_DCtx_setParameter(state.get(), ZSTD_d_windowLogMax, 21);
  Data decoded(values.size());
  ZSTD_inBuffer input{.src = stream.data(), .size = stream.size(), .pos = 0};
  ZSTD_outBuffer output{.dst = decoded.data(), .size = 0, .pos = 0};
  for (std::size_t left = 1; left != 0;) {
    output.size = std::min(output.size + kKiB, decoded.size());
    left = ZSTD_decompressStream(state.get(), &output, &input);
    ASSERT_FALSE(ZSTD_isError(left)) << ZSTD_getErrorName(left);
  }
  EXPECT_EQ(input.pos, stream.size());
  EXPECT_TRUE(decoded == values);
}

}  // namespace
}  // namespace zj::test
