// BloscLZ's encoder. c-blosc has one only behind calls that read the environment.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "codec/bytes_to_bytes/compressors.hpp"

namespace zj {
namespace {

/// A match from further back takes two more bytes.
constexpr std::size_t kFar = 8191;
constexpr std::size_t kFarthest = kFar + 65535;
/// A stream ends with literals, and the search loads whole words.
constexpr std::size_t kLastLiterals = 8;

/// Writes tokens, and goes on counting their bytes once the room is full.
class BlosclzWriter {
 public:
  explicit BlosclzWriter(Bytes room) : room_(room) {}

  void put_literals(ConstBytes literals) {
    constexpr std::size_t kLongestRun = 32;
    while (!literals.empty()) {
      const std::size_t count = std::min(kLongestRun, literals.size());
      // The upper bits of the first token name the format's level.
      put((size_ == 0 ? 32 : 0) + count - 1);
      if (size_ + count <= room_.size()) std::memcpy(&room_[size_], literals.data(), count);
      size_ += count;
      literals = literals.subspan(count);
    }
  }

  void put_match(std::size_t length, std::size_t distance) {
    constexpr std::size_t kExtended = 7;
    const std::size_t near = std::min(distance - 1, kFar);
    const std::size_t code = length - 2;
    put((32 * std::min(code, kExtended)) + (near / 256));
    if (code >= kExtended) {
      for (std::size_t i = 0; i < (code - kExtended) / 255; ++i) put(255);
      put((code - kExtended) % 255);
    }
    put(near % 256);
    if (near < kFar) return;
    put((distance - 1 - kFar) / 256);
    put((distance - 1 - kFar) % 256);
  }

  /// 0 if the tokens did not fit.
  [[nodiscard]] std::size_t size() const { return size_ <= room_.size() ? size_ : 0; }

 private:
  void put(std::size_t byte) {
    if (size_ < room_.size()) room_[size_] = static_cast<std::uint8_t>(byte);
    ++size_;
  }

  Bytes room_;
  std::size_t size_ = 0;
};

struct Match {
  std::size_t start = 0;
  std::size_t length = 0;
  std::size_t distance = 0;

  /// In bytes, with the token that the next literals need.
  [[nodiscard]] std::ptrdiff_t gain() const {
    return static_cast<std::ptrdiff_t>(length) - (distance <= kFar ? 3 : 5);
  }
};

/// Remembers the last few positions that were searched, for each hash of four bytes.
class MatchFinder {
 public:
  explicit MatchFinder(ConstBytes bytes)
      : bytes_(bytes),
        bits_(std::clamp<unsigned>(std::bit_width(bytes.size() / 4), 6, 13)),
        table_(std::size_t{1} << bits_) {}

  /// The best at a position, which may reach back as far as `first`.
  Match find(std::size_t at, std::size_t first) {
    const auto word = load_le<std::uint32_t>(&bytes_[at]);
    auto& earlier = table_[(word * 0x9E3779B1U) >> (32 - bits_)];
    Match best;
    for (const std::size_t from : earlier) {
      if (load_le<std::uint32_t>(&bytes_[from]) != word || at - from > kFarthest) continue;
      Match match{.start = at, .length = length_of(at, from), .distance = at - from};
      while (match.start > std::max(first, match.distance) &&
             bytes_[match.start - 1] == bytes_[match.start - 1 - match.distance]) {
        --match.start;
        ++match.length;
      }
      if (match.gain() > best.gain()) best = match;
    }
    earlier = {static_cast<std::uint32_t>(at), earlier[0], earlier[1], earlier[2]};
    return best;
  }

 private:
  [[nodiscard]] std::size_t length_of(std::size_t at, std::size_t from) const {
    const std::size_t most = bytes_.size() - kLastLiterals - at;
    for (std::size_t length = 0; length < most; length += 8) {
      const auto differing = load_le<std::uint64_t>(&bytes_[at + length]) ^
                             load_le<std::uint64_t>(&bytes_[from + length]);
      if (differing != 0)
        return std::min<std::size_t>(most, length + (std::countr_zero(differing) / 8));
    }
    return most;
  }

  ConstBytes bytes_;
  unsigned bits_;
  std::vector<std::array<std::uint32_t, 4>> table_;
};

}  // namespace

std::size_t compress_blosclz(ConstBytes decoded, Bytes room) {
  // It hurries through noise, but not so fast that it misses the next bit plane or a repeat.
  constexpr std::size_t kLongestStep = 15;
  MatchFinder finder(decoded);
  BlosclzWriter writer(room);
  std::size_t written = 0;
  for (std::size_t at = 1; at + kLastLiterals < decoded.size();) {
    const Match match = finder.find(at, written);
    if (match.gain() <= 0) {
      at += std::min(1 + ((at - written) / 128), kLongestStep);
      continue;
    }
    writer.put_literals(decoded.subspan(written, match.start - written));
    writer.put_match(match.length, match.distance);
    at = written = match.start + match.length;
  }
  writer.put_literals(decoded.subspan(written));
  return writer.size();
}

}  // namespace zj
