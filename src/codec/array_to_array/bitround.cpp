// `bitround`: rounds the mantissa of each float to "keepbits" bits, ties to even.
#include <cstring>

#include "base/error.hpp"
#include "codec/encoder_settings.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

struct KeptBits {
  std::size_t size;
  unsigned mantissa_bits;
  unsigned dropped_bits;
  std::vector<WordRun> big_endian;
};

KeptBits parse_kept_bits(const Json& configuration, const Stage& stage) {
  const DataType& type = stage.data_type;
  if (stage.opaque ||
      (type.kind != Kind::floating && type.kind != Kind::bfloat16 && type.kind != Kind::complex)) {
    fail(ErrorCode::unsupported, "only floats can be rounded, not {}",
         stage.opaque ? "bytes" : type.name);
  }
  const std::size_t size = type.words[0].word_size;
  unsigned mantissa_bits = size == 8 ? 52 : 23;
  if (size == 2) mantissa_bits = type.kind == Kind::bfloat16 ? 7 : 10;
  const auto kept = static_cast<unsigned>(configuration.integer("keepbits", 0, INT32_MAX));
  KeptBits settings{.size = size,
                    .mantissa_bits = mantissa_bits,
                    .dropped_bits = kept < mantissa_bits ? mantissa_bits - kept : 0};
  if (stage.v2_big_endian && !stage.v2_big_endian->empty()) {
    settings.big_endian = {{.offset = 0, .word_size = size, .count = 1}};
  }
  return settings;
}

template <class Word>
void round_words(Bytes words, const KeptBits& settings) {
  constexpr Word kMagnitude = static_cast<Word>(-1) >> 1U;
  const unsigned dropped = settings.dropped_bits;
  const Word infinity = kMagnitude >> settings.mantissa_bits << settings.mantissa_bits;
  const Word under_half = (Word{1} << (dropped - 1)) - 1;
  for (std::size_t at = 0; at + sizeof(Word) <= words.size(); at += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &words[at], sizeof word);
    const Word sum = word + under_half + ((word >> dropped) & 1U);
    Word rounded = sum >> dropped << dropped;
    // The largest numbers would round to infinity, so they are truncated.
    if ((rounded & kMagnitude) == infinity) rounded = word >> dropped << dropped;
    // Rounding would turn some NaNs into numbers. The one that CUDA computes would become -0.
    const bool loses_nan = (word & kMagnitude) > infinity && (rounded & kMagnitude) <= infinity;
    word = loses_nan ? word : rounded;
    std::memcpy(&words[at], &word, sizeof word);
  }
}

class BitRound final : public Codec {
 public:
  BitRound(const Json& configuration, const Stage& stage)
      : settings_([&] { return parse_kept_bits(configuration, stage); }) {}

  CodecRole role() const override { return {.rounding = true}; }
  ByteCount encoded_size(ByteCount decoded, ShapeView) const override { return decoded; }
  ConstBytes decode(ConstBytes encoded, Output&) const override { return encoded; }

  Encoded encode(ConstBytes decoded, ShapeView) const override {
    const KeptBits& settings = settings_.get();
    if (settings.dropped_bits == 0) return {.bytes = decoded};
    Encoded encoded = Encoded::copy_of(decoded);
    reverse_words(encoded.room(), settings.size, settings.big_endian);
    if (settings.size == 2) round_words<std::uint16_t>(encoded.room(), settings);
    if (settings.size == 4) round_words<std::uint32_t>(encoded.room(), settings);
    if (settings.size == 8) round_words<std::uint64_t>(encoded.room(), settings);
    reverse_words(encoded.room(), settings.size, settings.big_endian);
    return encoded;
  }

 private:
  EncoderSettings<KeptBits> settings_;
};

}  // namespace

std::unique_ptr<Codec> make_bitround(const Json& configuration, Stage& stage) {
  return std::make_unique<BitRound>(configuration, stage);
}

}  // namespace zj
