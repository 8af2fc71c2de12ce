// The two ways to read a token. A format's parser is written once, for either.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/bits.hpp"

namespace zj::decode {

/// Literals and then a match, of which either may be empty. Each that is not takes at least two
/// bytes of the input. No length exceeds twice `kLargestStream`.
struct Token {
  std::uint32_t literals_at;
  std::uint32_t literals;
  std::uint32_t match;
  std::uint32_t distance;
};

/// Passes over the bytes of 255 in a long length, 16 at a time.
struct FullQuads {
  /// So many bytes from `at` on are 255. More may be.
  [[nodiscard]] ZJ_TEAM static std::uint32_t count(Input input, std::uint32_t at) {
    if (misalignment(input.data + at, 16) != 0 || at + 16 > input.size) return 0;
    const Quad quad = load<Quad>(input.data + at);
    return (quad.words[0] & quad.words[1] & quad.words[2] & quad.words[3]) == ~0U ? 16 : 0;
  }
};

/// Reads any token, and checks every byte against the input.
template <class FullBytes = FullQuads>
class SafeCursor {
 public:
  ZJ_TEAM SafeCursor(Input input, std::uint32_t at, FullBytes full = {})
      : input_(input), at_(at), full_(full) {}

  /// Little-endian, of up to 4 bytes.
  ZJ_TEAM std::uint32_t number(std::uint32_t width) {
    const std::uint32_t at = skip(width);
    return sound_ ? load_le<std::uint32_t>(input_.data + at, width) : 0;
  }

  /// The sum of the bytes up to the first below 255.
  ZJ_TEAM std::uint32_t extension(bool present) {
    std::uint32_t sum = 0;
    for (std::uint32_t byte = present ? 255 : 0; byte == 255 && sound_;) {
      while (sum <= kLargestStream) {
        const std::uint32_t count = full_.count(input_, at_);
        if (count == 0) break;
        at_ += count;
        sum += count * 255;
      }
      byte = number(1);
      sum += byte;
      require(sum <= kLargestStream);
    }
    return sum;
  }

  /// Returns where the bytes are.
  ZJ_TEAM std::uint32_t skip(std::uint32_t count) {
    const std::uint32_t at = at_;
    require(count <= input_.size - at);
    if (sound_) at_ += count;
    return at;
  }

  ZJ_TEAM void require(bool condition) { sound_ &= condition; }
  [[nodiscard]] ZJ_TEAM bool at_start() const { return at_ == 0; }
  [[nodiscard]] ZJ_TEAM bool at_end() const { return at_ == input_.size; }
  /// Where the next token starts; 0 if this one is malformed.
  [[nodiscard]] ZJ_TEAM std::uint32_t next() const { return sound_ ? at_ : 0; }

 private:
  Input input_;
  std::uint32_t at_;
  FullBytes full_;
  bool sound_ = true;
};

/// Reads ordinary tokens without a branch, from bytes that go on for `kOverhang` more. It agrees
/// with `SafeCursor` on every token but the first of a stream, if `next` is inside the stream.
class QuickCursor {
 public:
  static constexpr std::uint32_t kOverhang = 288;

  ZJ_TEAM QuickCursor(const std::uint8_t* bytes, std::uint32_t at) : bytes_(bytes), at_(at) {}

  ZJ_TEAM std::uint32_t number(std::uint32_t width) {
    std::uint32_t value = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < 4; ++i)
      value |= i < width ? std::uint32_t{bytes_[at_ + i]} << (8 * i) : 0;
    at_ += width;
    return value;
  }

  ZJ_TEAM std::uint32_t extension(bool present) {
    const std::uint32_t byte = number(present ? 1 : 0);
    ordinary_ &= byte != 255;
    return byte;
  }

  ZJ_TEAM std::uint32_t skip(std::uint32_t count) {
    at_ += count;
    return at_ - count;
  }

  ZJ_TEAM static void require(bool /*condition*/) {}
  ZJ_TEAM static bool at_start() { return false; }
  ZJ_TEAM static bool at_end() { return false; }
  /// Where the next token starts; beyond any stream if this one is not ordinary.
  [[nodiscard]] ZJ_TEAM std::uint32_t next() const { return ordinary_ ? at_ : ~0U; }

 private:
  const std::uint8_t* bytes_;
  std::uint32_t at_;
  bool ordinary_ = true;
};

}  // namespace zj::decode
