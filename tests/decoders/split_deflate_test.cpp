// The guesses by which a Deflate stream is split: right for encoders' streams, harmless if wrong.

#include <gtest/gtest.h>

#include "crafted.hpp"
#include "crafting.hpp"
#include "gpu/kernels/decode/split/deflate_pieces.hpp"

namespace zj::test {
namespace {

constexpr DeviceCodec kCodec = DeviceCodec::deflate;
constexpr std::size_t kPieceBits =
    std::size_t{decode::deflate::kMostSegments} * decode::deflate::kSplitSegmentBits;

/// Splits a valid stream, and returns how many pieces one team had to add to those of the search.
std::uint32_t missed_pieces(const Sample& sample) {
  Data output(sample.capacity);
  HostTable table;
  table.add(sample.stream, output);
  DecodeLoad load{.codec = kCodec, .splitting = eager_splitting(kCodec)};
  load.add(output.size(), sample.stream.size());
  Data scratch(decode::scratch_size(load), 0xEE);
  EXPECT_EQ(decode::decode_on_host(load, table.view(), scratch), 1);
  EXPECT_TRUE(output == reference_decode(kCodec, sample.stream, output.size()));
  const auto& stream = *reinterpret_cast<const decode::SplitStream*>(scratch.data());
  return stream.pieces - decode::deflate::StreamTables(stream).counts->listed;
}

TEST(SplitDeflate, FindsTheBlocksOfEveryEncoder) {
  std::mt19937 random(1);
  Data values = make_values(5, 100000, random);
  append(values, noise(70000, random));
  append(values, make_values(3, 100000, random));
  for (int setting = 0; setting < setting_count(kCodec); ++setting) {
    // Nothing marks a fixed block that follows a coded one, as the last may.
    EXPECT_LE(missed_pieces({reference_encode(kCodec, setting, values), values.size()}), 1)
        << "setting " << setting;
  }
}

TEST(SplitDeflate, MendsWhatFalseStartsAndFalseStepsSpoil) {
  std::mt19937 random(2);
  for (const auto trap : {DeflateTrap::coded_decoys, DeflateTrap::never_in_step}) {
    std::uint32_t missed = 0;
    for (int i = 0; i < 4; ++i)
      missed += missed_pieces(craft_deflate(trap, 3 * kPieceBits, random));
    EXPECT_GT(missed, 0) << "trap " << static_cast<int>(trap);
  }
}

class DeflateTraps : public testing::TestWithParam<DeflateTrap> {};

TEST_P(DeflateTraps, AreReadEitherSideOfTheLimitsOfSegmentsRegionsAndPieces) {
  std::mt19937 random(3);
  for (const std::size_t edge : {std::size_t{1000}, kPieceBits / 2, kPieceBits}) {
    for (std::size_t bits = edge - 900; bits < edge + 300; bits += 200) {
      const auto [stream, size] = craft_deflate(GetParam(), bits, random);
      const Decoded decoded =
          native_decode(kCodec, stream, size, random(), eager_splitting(kCodec));
      EXPECT_TRUE(decoded.values == reference_decode(kCodec, stream, size)) << bits << " bits";
      EXPECT_TRUE(decoded.split || bits < 2000) << bits << " bits";
    }
  }
}

TEST_P(DeflateTraps, AgreeWithTheReferenceWholeAndWhenDamaged) {
  std::mt19937 random(4);
  const Sample valid = craft_deflate(GetParam(), kPieceBits + 9000, random);
  EXPECT_TRUE(native_decode(kCodec, valid.stream, valid.capacity, 0).values ==
              reference_decode(kCodec, valid.stream, valid.capacity));
  for (int i = 0; i < 6; ++i) {
    const auto [stream, size] = mutate(valid, random);
    const Decoded decoded = native_decode(kCodec, stream, size, random(), eager_splitting(kCodec));
    EXPECT_EQ(disagreement(kCodec, stream, size, decoded), "") << "trial " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(SplitDeflate, DeflateTraps,
                         testing::Values(DeflateTrap::stored_decoys, DeflateTrap::coded_decoys,
                                         DeflateTrap::never_in_step, DeflateTrap::dense_matches,
                                         DeflateTrap::fixed_run));

TEST(SplitDeflate, RefusesFixedBlocksBehindTheLast) {
  for (const std::uint32_t first : {2, 3}) {
    BitWriter out;
    for (const std::uint32_t header : {first, 2U, 3U}) {
      out.put({header, 3});
      out.put({0x89, 8});  // "a"
      out.put({0, 7});
    }
    const Decoded decoded = native_decode(kCodec, out.bytes(), 3, 0, eager_splitting(kCodec));
    EXPECT_EQ(decoded.values, first == 2 ? Data(3, 'a') : Data());
    EXPECT_EQ(decoded.split, first == 2);
  }
}

}  // namespace
}  // namespace zj::test
