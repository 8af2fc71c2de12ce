// BloscLZ's encoder. c-blosc has one only behind calls that read the environment.
//
// LZ4 finds the matches, since BloscLZ can express any that it finds. Both formats begin and end
// with literals.
#include <lz4.h>
#include <lz4hc.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "codec/bytes_to_bytes/compressors.hpp"

namespace zj {
namespace {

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
    constexpr std::size_t kFar = 8191;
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

/// A length from four bits of an LZ4 token and the bytes at `at` that extend them.
std::size_t lz4_length(std::size_t length, const std::uint8_t*& at) {
  for (bool more = length == 15; more; ++at) {
    length += *at;
    more = *at == 255;
  }
  return length;
}

}  // namespace

std::size_t compress_blosclz(ConstBytes decoded, Bytes room) {
  const auto block = std::make_unique_for_overwrite<std::uint8_t[]>(room.size());
  const auto compress = [&](auto function, int setting) {
    return function(reinterpret_cast<const char*>(decoded.data()),
                    reinterpret_cast<char*>(block.get()), static_cast<int>(decoded.size()),
                    static_cast<int>(room.size()), setting);
  };
  // At no level does c-blosc pass over the end of a noisy bit plane, as an accelerated search
  // would.
  int size = compress(LZ4_compress_fast, 1);
  // Where values shrink by matches, as labels do, the fast search finds less than c-blosc's.
  if (size > 0 && static_cast<std::size_t>(size) < decoded.size() * 3 / 4) {
    size = compress(LZ4_compress_HC, 4);
  }
  BlosclzWriter writer(room);
  const std::uint8_t* const end = block.get() + size;
  for (const std::uint8_t* at = block.get(); at < end;) {
    const unsigned token = *at++;
    const std::size_t literals = lz4_length(token / 16, at);
    writer.put_literals({at, literals});
    at += literals;
    if (at == end) break;
    const auto distance = load_le<std::uint16_t>(at);
    at += sizeof(distance);
    writer.put_match(4 + lz4_length(token % 16, at), distance);
  }
  return writer.size();
}

}  // namespace zj
