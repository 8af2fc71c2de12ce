// The codecs that add a little-endian 32-bit checksum at one end of the data.
#include <libdeflate.h>

#ifdef ZARRJET_ISAL
#include <isa-l/crc.h>
#else
#include <crc32c/crc32c.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/error.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

using Sum = std::uint32_t (*)(ConstBytes data, std::uint32_t seed);

std::uint32_t castagnoli(ConstBytes data, std::uint32_t seed) {
#ifdef ZARRJET_ISAL
  // ISA-L takes the length as an int, and inverts neither the seed nor the result.
  std::uint32_t state = ~seed;
  while (!data.empty()) {
    const std::size_t size = std::min(data.size(), std::size_t{1} << 30);
    state = crc32_iscsi(const_cast<std::uint8_t*>(data.data()), static_cast<int>(size), state);
    data = data.subspan(size);
  }
  return ~state;
#else
  return crc32c_extend(seed, data.data(), data.size());
#endif
}

std::uint32_t crc32(ConstBytes data, std::uint32_t seed) {
  return libdeflate_crc32(seed, data.data(), data.size());
}

std::uint32_t adler32(ConstBytes data, std::uint32_t seed) {
  return libdeflate_adler32(seed, data.data(), data.size());
}

// HDF5's variant: words are big-endian, and a positive multiple of 65535 reduces to 65535, not 0.
std::uint32_t fletcher32(ConstBytes data, std::uint32_t) {
  const auto reduce = [](std::uint64_t sum) { return sum == 0 ? 0 : ((sum - 1) % 0xFFFF) + 1; };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  // Rows of eight words are summed column by column, as many at a time as fit 32 bits.
  using Pairs [[gnu::vector_size(16)]] = std::uint32_t;
  constexpr std::size_t kColumns = sizeof(Pairs) / 2;
  constexpr std::size_t kMostRows = 256;
  while (const std::size_t rows = std::min(data.size() / sizeof(Pairs), kMostRows)) {
    std::array<Pairs, 2> lows{};
    std::array<Pairs, 2> highs{};
    for (std::size_t row = 0; row < rows; ++row, data = data.subspan(sizeof(Pairs))) {
      Pairs pairs{};
      std::memcpy(&pairs, data.data(), sizeof(pairs));
      pairs = ((pairs & 0x00FF00FFU) << 8U) | ((pairs >> 8U) & 0x00FF00FFU);
      highs[0] += lows[0] += pairs & 0xFFFFU;
      highs[1] += lows[1] += pairs >> 16U;
    }
    high += rows * kColumns * low;
    for (std::size_t i = 0; i < kColumns; ++i) {
      low += lows[i % 2][i / 2];
      high += (kColumns * highs[i % 2][i / 2]) - (i * lows[i % 2][i / 2]);
    }
    low = reduce(low);
    high = reduce(high);
  }
  for (std::size_t at = 0; at < data.size(); at += 2) {
    low = reduce(low + ((data[at] << 8U) | (at + 1 < data.size() ? data[at + 1] : 0)));
    high = reduce(high + low);
  }
  return (high << 16U) | low;
}

// Bob Jenkins' lookup3 hash of little-endian words. Each round treats the three words in rotation.
std::uint32_t lookup3(ConstBytes data, std::uint32_t seed) {
  std::array<std::uint32_t, 3> state{};
  state.fill(0xDEADBEEF + static_cast<std::uint32_t>(data.size()) + seed);
  if (data.empty()) return state[2];
  for (;;) {
    for (std::uint32_t& word : state) {
      const std::size_t size = std::min<std::size_t>(data.size(), 4);
      word += load_le<std::uint32_t>(data.data(), size);
      data = data.subspan(size);
    }
    if (data.empty()) break;
    for (std::size_t i = 0; const int bits : {4, 6, 8, 16, 19, 4}) {
      std::uint32_t& previous = state[(i + 2) % 3];
      state[i % 3] = (state[i % 3] - previous) ^ std::rotl(previous, bits);
      ++i;
      previous += state[i % 3];
    }
  }
  for (std::size_t i = 2; const int bits : {14, 11, 25, 16, 4, 14, 24}) {
    const std::uint32_t previous = state[(i + 2) % 3];
    state[i % 3] = (state[i % 3] ^ previous) - std::rotl(previous, bits);
    ++i;
  }
  return state[2];
}

class Checksum final : public Codec {
 public:
  Checksum(std::string_view name, Sum sum, std::uint32_t seed, bool at_end)
      : name_(name), sum_(sum), seed_(seed), at_end_(at_end) {}

  CodecRole role() const override { return {.checksum = true}; }
  ByteCount encoded_size(ByteCount decoded, ShapeView) const override { return decoded.plus(4); }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    if (encoded.size() < 4) {
      fail_corrupt("the chunk is truncated: {} bytes cannot hold the {} checksum", encoded.size(),
                   name_);
    }
    const ConstBytes data = encoded.subspan(at_end_ ? 0 : 4, encoded.size() - 4);
    const auto stored = load_le<std::uint32_t>(&encoded[at_end_ ? data.size() : 0]);
    if (const std::uint32_t computed = sum_(data, seed_); computed != stored) {
      fail_corrupt("the {} checksum is {:#010x}, but {:#010x} is stored", name_, computed, stored);
    }
    out.check(data.size(), "checksummed");
    return data;
  }

  Encoded encode(ConstBytes decoded, ShapeView) const override {
    Encoded encoded = Encoded::allocate(decoded.size() + 4);
    std::ranges::copy(decoded, encoded.owner.get() + (at_end_ ? 0 : 4));
    store_le(&encoded.owner[at_end_ ? decoded.size() : 0], sum_(decoded, seed_));
    return encoded;
  }

 private:
  std::string_view name_;
  Sum sum_;
  std::uint32_t seed_;
  bool at_end_;
};

bool at_end(const Json& configuration, bool fallback) {
  return configuration.choice_or("location", fallback, {"start", "end"}) == 1;
}

}  // namespace

std::unique_ptr<Codec> make_crc32c(const Json& configuration, Stage&) {
  return std::make_unique<Checksum>("crc32c", castagnoli, 0, at_end(configuration, true));
}

std::unique_ptr<Codec> make_crc32(const Json& configuration, Stage&) {
  return std::make_unique<Checksum>("crc32", crc32, 0, at_end(configuration, false));
}

std::unique_ptr<Codec> make_adler32(const Json& configuration, Stage&) {
  return std::make_unique<Checksum>("adler32", adler32, 1, at_end(configuration, false));
}

std::unique_ptr<Codec> make_fletcher32(const Json& configuration, Stage&) {
  return std::make_unique<Checksum>("fletcher32", fletcher32, 0, at_end(configuration, true));
}

std::unique_ptr<Codec> make_jenkins_lookup3(const Json& configuration, Stage&) {
  if (!configuration["prefix"].is_null()) {
    fail(ErrorCode::unsupported, "a \"prefix\" is not supported");
  }
  const std::uint32_t seed = configuration.integer_or("initval", 0, 0, UINT32_MAX);
  return std::make_unique<Checksum>("jenkins_lookup3", lookup3, seed, at_end(configuration, true));
}

}  // namespace zj
