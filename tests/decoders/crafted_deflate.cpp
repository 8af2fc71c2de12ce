#include <array>
#include <set>
#include <utility>

#include "crafted.hpp"
#include "crafting.hpp"

namespace zj::test {
namespace {

constexpr std::uint32_t kEnd = 256;

/// By symbol, with their bits in the order of the stream.
std::vector<BitField> codes_of(const Numbers& lengths) {
  std::vector<BitField> codes(lengths.size());
  for (std::uint32_t bits = 1, next = 0; bits <= 15; ++bits, next *= 2) {
    for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
      if (lengths[symbol] != bits) continue;
      codes[symbol].bits = bits;
      for (std::uint32_t i = 0; i < bits; ++i)
        codes[symbol].value |= ((next >> i) & 1U) << (bits - 1 - i);
      ++next;
    }
  }
  return codes;
}

/// The least value of a length's or distance's code, and its extra bits.
BitField range_of(std::uint32_t code, std::uint32_t first, std::uint32_t group) {
  const auto bits = [&](std::uint32_t i) { return i < group ? 0 : (i / group) - 1; };
  for (std::uint32_t i = 0; i < code; ++i) first += 1U << bits(i);
  return {first, bits(code)};
}

Numbers fixed_lengths() {
  Numbers lengths(288, 8);
  std::fill(&lengths[144], &lengths[256], 9);
  std::fill(&lengths[256], &lengths[280], 7);
  return lengths;
}

class DeflateWriter {
 public:
  explicit DeflateWriter(std::mt19937& random) : random_(random) {}

  Sample write() {
    for (auto left = 1 + any_scale(7, random_); left-- > 0;) {
      const std::uint32_t type = std::min<std::uint32_t>(random_() % 6, 2);
      out_.put({(2 * type) + (left == 0), 3});
      if (type == 0) {
        put_stored(noise(any_scale(65535, random_), random_));
      } else {
        put_coded(type == 1);
      }
    }
    return {.stream = out_.bytes(), .capacity = size_};
  }

  Sample write(DeflateTrap trap, std::size_t bits) {
    for (int left = 1 + static_cast<int>(random_() % 2); left-- > 0;) {
      const std::uint32_t last = left == 0 && random_() % 2 == 0 ? 1 : 0;
      if (trap == DeflateTrap::stored_decoys) {
        out_.put({last, 3});
        put_stored(decoys(std::min<std::size_t>(bits / 8, 65535)));
      } else if (trap == DeflateTrap::fixed_run) {
        put_fixed_run(bits, last);
      } else {
        out_.put({4 + last, 3});
        if (trap == DeflateTrap::dense_matches) {
          put_dense_matches(bits);
        } else {
          put_literal_bits(trap == DeflateTrap::coded_decoys ? decoys(bits / 8)
                                                             : Data(bits / 8, 0x24));
        }
      }
      if (last != 0) return {.stream = out_.bytes(), .capacity = size_};
    }
    return write();
  }

 private:
  /// Whole streams, one behind the other.
  Data decoys(std::size_t size) {
    Data bytes;
    while (bytes.size() < size) {
      const Data values = make_values(static_cast<int>(2 + (random_() % 4)), 30000, random_);
      append(bytes,
             reference_encode(DeviceCodec::deflate, static_cast<int>(random_() % 4), values));
    }
    bytes.resize(size);
    return bytes;
  }

  /// A dynamic block of literals whose codes spell these bytes, but for a zero wherever they would
  /// end the block. Nearly all its codes have 8 bits.
  void put_literal_bits(const Data& bytes) {
    Numbers lengths(286);
    std::fill_n(lengths.begin(), 248, 8);
    std::iota(&lengths[248], &lengths[kEnd], 6);
    lengths[kEnd] = lengths[kEnd - 1];
    describe(lengths, Numbers(30));
    const auto codes = codes_of(lengths);
    std::set<std::pair<std::uint32_t, std::uint32_t>> literals;
    for (std::uint32_t i = 0; i < kEnd; ++i) literals.emplace(codes[i].value, codes[i].bits);
    BitField code{};
    const auto put = [&](std::uint32_t bit) {
      code.value |= (code.bits + 1 == codes[kEnd].bits ? 0 : bit) << code.bits;
      if (!literals.contains({code.value, ++code.bits})) return;
      out_.put(std::exchange(code, {}));
      ++size_;
    };
    for (auto left = random_() % 8; left > 0; --left) put(0);
    for (std::size_t i = 0; i < 8 * bytes.size(); ++i) put((bytes[i / 8] >> (i % 8)) & 1U);
    while (code.bits != 0) put(0);
    out_.put(codes[kEnd]);
  }

  /// Matches of two bits each, either the shortest or the longest.
  void put_dense_matches(std::size_t bits) {
    const bool longest = bits < 4000;
    const std::uint32_t match = longest ? 285 : 257;
    Numbers lengths(286);
    lengths[match] = 1;
    lengths['a'] = lengths[kEnd] = 2;
    describe(lengths, {1});
    const auto codes = codes_of(lengths);
    out_.put(codes['a']);
    for (std::size_t i = 0; i < bits / 2; ++i) out_.put({0, 2});
    out_.put(codes[kEnd]);
    size_ += 1 + (bits / 2 * (longest ? 258 : 3));
  }

  void put_fixed_run(std::size_t bits, std::uint32_t last) {
    const auto codes = codes_of(fixed_lengths());
    for (std::size_t left = bits / 8; left > 0;) {
      const std::size_t count = std::min(left, any_scale(40000, random_));
      left -= count;
      out_.put({2 + (left == 0 ? last : 0), 3});
      for (const std::uint8_t byte : noise(count, random_)) out_.put(codes[byte % 150]);
      out_.put(codes[kEnd]);
      size_ += count;
    }
  }

  void put_stored(const Data& bytes) {
    const auto size = static_cast<std::uint32_t>(bytes.size());
    out_.align();
    out_.put({size | (~size << 16U), 32});
    for (const std::uint8_t byte : bytes) out_.put({byte, 8});
    size_ += size;
  }

  void put_coded(bool fixed) {
    // Literals and lengths alternate at first, so that both have short codes.
    Numbers symbols = distinct(any_scale(256, random_), 256, random_);
    const Numbers matches = distinct(any_scale(29, random_), random_() % 2 == 0 ? 29 : 32, random_);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const std::uint32_t symbol = 257 + matches[i];
      if (symbol < 286) symbols.insert(symbols.begin() + std::min(2 * i, symbols.size()), symbol);
    }
    const Numbers distances = distinct(any_scale(30, random_), 30, random_);
    symbols.push_back(kEnd);
    Numbers first = any_code(symbols, 286, 15, random_);
    Numbers second = any_code(distances, 30, 15, random_);
    symbols.pop_back();
    if (fixed) {
      first = fixed_lengths();
      second.assign(30, 5);
    } else {
      describe(first, second);
    }
    const auto codes = codes_of(first);
    if (!symbols.empty()) put_symbols(symbols, codes, distances, codes_of(second));
    out_.put(codes[kEnd]);
  }

  void put_symbols(const Numbers& symbols, const std::vector<BitField>& codes,
                   const Numbers& distances, const std::vector<BitField>& distance_codes) {
    const std::size_t favoured = 1 + any_scale(symbols.size() - 1, random_);
    const std::size_t limit = size_ + 100000;
    for (auto left = any_scale(random_() % 2 == 0 ? 30000 : 3000, random_);
         left > 0 && size_ < limit; --left) {
      const std::uint32_t symbol = symbols[random_() % favoured];
      if (symbol < kEnd) {
        out_.put(codes[symbol]);
        ++size_;
      } else if (!distances.empty()) {
        const std::uint32_t code = distances[random_() % distances.size()];
        const BitField distance = range_of(code, 1, 2);
        const BitField length = symbol == 285 ? BitField{258, 0} : range_of(symbol - 257, 3, 4);
        if (distance.value > size_) continue;
        const std::uint32_t longer = random_() % (1U << length.bits);
        const std::uint32_t farther = random_() % (1U << distance.bits);
        out_.put(codes[symbol]);
        out_.put({longer, length.bits});
        out_.put(distance_codes[code]);
        out_.put({std::min<std::uint32_t>(farther, size_ - distance.value), distance.bits});
        size_ += length.value + longer;
      }
    }
  }

  /// Repeats may run on from the first code's lengths into the second's.
  void describe(Numbers first, Numbers second) {
    constexpr std::array kOrder{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    if (random_() % 2 == 0) {
      while (first.back() == 0) first.pop_back();
      while (second.size() > 1 && second.back() == 0) second.pop_back();
    }
    out_.put({static_cast<std::uint32_t>(first.size() - 257), 5});
    out_.put({static_cast<std::uint32_t>(second.size() - 1), 5});
    out_.put({15, 4});
    const Numbers lengths = any_code(distinct(19, 19, random_), 19, 7, random_);
    for (const int symbol : kOrder) out_.put({lengths[symbol], 3});
    const auto codes = codes_of(lengths);
    first.insert(first.end(), second.begin(), second.end());
    for (std::size_t at = 0; at < first.size();) {
      std::uint32_t same = 1;
      while (at + same < first.size() && first[at + same] == first[at]) ++same;
      const bool again = at > 0 && first[at - 1] == first[at];
      if (same < 3 || (!again && first[at] != 0)) {
        out_.put(codes[first[at++]]);
        continue;
      }
      const std::uint32_t kind =
          again && (first[at] != 0 || random_() % 4 == 0) ? 0 : 1 + (same > 10);
      const BitField range = std::array<BitField, 3>{{{3, 2}, {3, 3}, {11, 7}}}.at(kind);
      const std::uint32_t more = std::min(same - range.value, (1U << range.bits) - 1);
      out_.put(codes[16 + kind]);
      out_.put({more, range.bits});
      at += range.value + more;
    }
  }

  std::mt19937& random_;
  BitWriter out_;
  std::size_t size_ = 0;
};

}  // namespace

Sample craft_deflate(std::mt19937& random) { return DeflateWriter(random).write(); }

Sample craft_deflate(DeflateTrap trap, std::size_t bits, std::mt19937& random) {
  return DeflateWriter(random).write(trap, bits);
}

}  // namespace zj::test
