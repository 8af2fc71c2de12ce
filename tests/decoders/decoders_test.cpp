// The native decoders on the host, judged by each format's own library.

#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "crafted.hpp"
#include "samples.hpp"

namespace zj::test {
namespace {

using decode::Status;

struct Form {
  DeviceCodec codec;
  bool split = false;
};

class Decoder : public testing::TestWithParam<Form> {
 protected:
  Decoded run(ConstBytes stream, std::size_t capacity) {
    const Decoded decoded =
        native_decode(codec, stream, capacity, random(),
                      GetParam().split ? eager_splitting(codec) : decode::Splitting{});
    valid += decoded.status == Status::ok ? 1 : 0;
    split += decoded.split ? 1 : 0;
    return decoded;
  }

  /// A stream that is declined is decoded whole, which must not pass for splitting it.
  void TearDown() override { EXPECT_GE(split, GetParam().split ? valid * least_split_share : 0); }

  /// Returns whether the encoder made a stream.
  bool expect_restored(int setting, const Data& values, std::size_t spare = 0) {
    const Data stream = reference_encode(codec, setting, values);
    if (stream.empty()) return false;
    const Decoded decoded = run(stream, values.size() + spare);
    EXPECT_EQ(decoded.status, Status::ok) << "setting " << setting << ", size " << values.size();
    EXPECT_TRUE(decoded.values == values) << "setting " << setting << ", size " << values.size();
    return true;
  }

  int any_setting() { return static_cast<int>(random() % setting_count(codec)); }

  DeviceCodec codec = GetParam().codec;
  std::mt19937 random{7};
  int valid = 0;
  int split = 0;
  double least_split_share = 0.95;
};

TEST_P(Decoder, ReadsEverySettingOfItsEncoder) {
  for (int setting = 0; setting < setting_count(codec); ++setting) {
    int streams = 0;
    for (int texture = 0; texture < kTextures; ++texture) {
      streams += expect_restored(setting, make_values(texture, 2000 + (random() % 20000), random));
    }
    EXPECT_GT(streams, 0) << "setting " << setting;
  }
}

TEST_P(Decoder, ReadsSizesEitherSideOfItsBoundaries) {
  for (const std::size_t edge : {1, 16, 32, 2048, 4096, 65536, 131072}) {
    for (const std::size_t size : {edge - 1, edge, edge + 1}) {
      for (const int texture : {0, 1, 6})
        expect_restored(any_setting(), make_values(texture, size, random));
    }
  }
}

TEST_P(Decoder, ReadsLongStreamsIntoSpareRoom) {
  const std::size_t size = codec == DeviceCodec::blosclz ? 200000 : 1000000;
  for (int texture = 0; texture < kTextures; ++texture) {
    expect_restored(std::min(7, setting_count(codec) - 1), make_values(texture, size, random),
                    random() % 1000);
  }
}

TEST_P(Decoder, ReadsShortLongAndDamagedStreamsInOneCall) {
  DecodeLoad load{.codec = codec};
  if (GetParam().split) load.splitting = {.least_size = 3000, .window = 256 * kKiB};
  std::vector<Sample> samples;
  std::vector<Data> outputs;
  HostTable table;
  for (int i = 0; i < 270; ++i) {
    const Sample sample = make_sample(codec, i % 30 == 0 ? 300000 : 10000, random);
    const auto& [stream, capacity] =
        samples.emplace_back(i % 7 == 3 ? mutate(sample, random) : sample);
    table.add(stream, outputs.emplace_back(capacity));
    load.add(capacity, stream.size());
  }
  Data scratch(decode::scratch_size(load), 0xEE);
  split = static_cast<int>(decode::decode_on_host(load, table.view(), scratch));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto& [stream, capacity] = samples[i];
    const auto status = static_cast<Status>(table.statuses[i]);
    outputs[i].resize(status == Status::ok ? table.decoded_sizes[i] : 0);
    EXPECT_EQ(disagreement(codec, stream, capacity, {.status = status, .values = outputs[i]}), "")
        << "stream " << i;
    valid += status == Status::ok && load.splitting.takes(capacity, stream.size()) ? 1 : 0;
  }
}

TEST_P(Decoder, ReadsRealMeasurements) {
  const std::filesystem::path fields = ZARRJET_FIELDS;
  if (!exists(fields)) GTEST_SKIP() << fields << " is absent";
  int streams = 0;
  for (const auto& entry : std::filesystem::directory_iterator(fields)) {
    if (entry.path().extension() != ".npy") continue;
    std::ifstream file(entry.path(), std::ios::binary);
    const Data all(std::istreambuf_iterator<char>(file), {});
    constexpr std::size_t kSize = 48 * kKiB;
    for (int setting = 0; setting < setting_count(codec); ++setting) {
      const std::uint8_t* values = &all[4 * (random() % ((all.size() - kSize) / 4))];
      Data shuffled(kSize);
      for (std::size_t i = 0; i < kSize; ++i) shuffled[(i % 4 * (kSize / 4)) + (i / 4)] = values[i];
      streams += expect_restored(setting, {values, values + kSize});
      streams += expect_restored(setting, shuffled);
    }
  }
  EXPECT_GE(streams, setting_count(codec));
}

TEST_P(Decoder, ReadsValidStreamsThatNoEncoderWrites) {
  least_split_share = 0.5;  // their blocks and sequences can be too many for the tables
  for (int trial = 0; trial < (codec == DeviceCodec::zstd ? 200 : 500); ++trial) {
    const auto [stream, size] = craft(codec, random);
    const auto expected = reference_decode(codec, stream, size);
    const Decoded decoded = run(stream, size + (trial % 2 * 100));
    ASSERT_EQ(decoded.status, Status::ok) << "trial " << trial;
    ASSERT_TRUE(decoded.values == expected) << "trial " << trial;
  }
}

TEST_P(Decoder, RefusesAnOutputThatIsTooSmallAndAStreamThatIsCutShort) {
  for (int i = 0; i < 100; ++i) {
    auto [stream, size] = make_sample(codec, 5000, random);
    EXPECT_NE(run(stream, size - 1).status, Status::ok);
    stream.pop_back();
    EXPECT_NE(run(stream, size).status, Status::ok);
  }
}

TEST_P(Decoder, AgreesWithTheReferenceOnDamagedStreams) {
  int refused = 0;
  constexpr int kTrials = 1000;
  Sample valid;
  for (int i = 0; i < kTrials; ++i) {
    if (i % 20 == 0) valid = make_sample(codec, 20000, random);
    const auto [stream, capacity] = mutate(valid, random);
    const Decoded decoded = run(stream, capacity);
    ASSERT_EQ(disagreement(codec, stream, capacity, decoded), "") << "trial " << i;
    refused += decoded.status != Status::ok;
  }
  EXPECT_GT(refused, kTrials / 4);
  EXPECT_LT(refused, kTrials);
}

std::string name_of_form(const testing::TestParamInfo<Form>& info) {
  return name_of(info.param.codec);
}

INSTANTIATE_TEST_SUITE_P(Whole, Decoder,
                         testing::Values(Form{DeviceCodec::lz4}, Form{DeviceCodec::snappy},
                                         Form{DeviceCodec::deflate}, Form{DeviceCodec::zstd},
                                         Form{DeviceCodec::blosclz}),
                         name_of_form);
INSTANTIATE_TEST_SUITE_P(Split, Decoder,
                         testing::Values(Form{DeviceCodec::lz4, true},
                                         Form{DeviceCodec::deflate, true},
                                         Form{DeviceCodec::zstd, true}),
                         name_of_form);

TEST(NativeZstd, ReadsABlockInRoundsWhenTheScratchHoldsOneSequence) {
  std::mt19937 random(1);
  const Data values = make_values(5, 3000, random);
  const Data stream = reference_encode(DeviceCodec::zstd, 7, values);
  Data output(values.size());
  alignas(16) std::array<std::uint8_t, 8> scratch{};
  DecodeLoad load{.codec = DeviceCodec::zstd};
  load.add(values.size(), stream.size());
  HostTable table;
  table.add(stream, output);
  decode::decode_on_host(load, table.view(), scratch);
  EXPECT_EQ(table.statuses.front(), 0);
  EXPECT_EQ(output, values);
}

TEST(NativeZstd, SplitsAFrameOfAnyLevelAndWindow) {
  constexpr DeviceCodec kCodec = DeviceCodec::zstd;
  std::mt19937 random(2);
  const Data values = make_values(3, 64 * kKiB, random);
  for (int setting = 0; setting < setting_count(kCodec); ++setting) {
    const Decoded decoded = native_decode(kCodec, reference_encode(kCodec, setting, values),
                                          values.size(), random(), eager_splitting(kCodec));
    EXPECT_TRUE(decoded.split) << "setting " << setting;
    EXPECT_TRUE(decoded.values == values) << "setting " << setting;
  }
}

TEST(NativeZstd, ReadsRepeatedLiteralsAndTablesOfOneSymbol) {
  // Nine literals "a"; two sequences of 2 literals and a match of 8 at distance 1; and a raw block.
  const Data frame{0x28, 0xB5, 0x2F, 0xFD, 0x00, 0x00, 0x44, 0x00, 0x00, 0x49, 'a',
                   2,    0x54, 2,    0,    5,    0x01, 0x09, 0x00, 0x00, 'b'};
  Data expected(25, 'a');
  expected.push_back('b');
  EXPECT_EQ(reference_decode(DeviceCodec::zstd, frame, 26), expected);
  EXPECT_EQ(native_decode(DeviceCodec::zstd, frame, 26, 0).values, expected);
}

TEST(NativeLz4, ReadsLongMatchesAmongShortOnesWhereverAWindowFillsUp) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 400; ++trial) {
    Data block;
    std::size_t size = 12;
    const unsigned rarity = 4 + (trial % 100);
    while (block.size() < 9000) {
      const bool is_long = block.empty() || random() % rarity == 0;
      block.insert(block.end(), {static_cast<std::uint8_t>(is_long ? 0x1F : 0x10),
                                 static_cast<std::uint8_t>(random()), 1, 0});
      if (is_long) block.insert(block.end(), {255, 0});
      size += is_long ? 275 : 5;
    }
    block.push_back(0xC0);
    block.insert(block.end(), 12, 'z');
    ASSERT_TRUE(native_decode(DeviceCodec::lz4, block, size, random()).values ==
                reference_decode(DeviceCodec::lz4, block, size).value())
        << "trial " << trial;
  }
}

TEST(NativeLz4, RefusesAMatchFromBeforeTheOutputOrFromNowhere) {
  for (const std::uint8_t distance : {0, 1, 2}) {
    const Data block{0x10, 'a', distance, 0, 0x50, 'b', 'c', 'd', 'e', 'f'};
    EXPECT_EQ(native_decode(DeviceCodec::lz4, block, 10, 0).status,
              distance == 1 ? Status::ok : Status::irregular);
  }
}

}  // namespace
}  // namespace zj::test
