#include "crafted.hpp"
#include "crafting.hpp"

namespace zj::test {
namespace {

class TokenWriter {
 public:
  TokenWriter(DeviceCodec codec, std::mt19937& random) : codec_(codec), random_(random) {}

  Sample write() {
    const std::size_t wanted = random_() % 14000;
    const std::size_t most_literals = any_scale(20, random_);
    const std::size_t longest = any_scale(40, random_);
    const std::size_t farthest = any_scale(100000, random_);
    // Every so often a length takes more bytes: in some streams never, and in others always.
    const std::size_t rarity = 1 + any_scale(1000, random_);
    const std::size_t rare = std::size_t{500} << any_scale(4, random_);
    const bool long_literals = random_() % 3 == 0;
    const std::size_t fewest_literals = random_() % 2;
    const auto length = [&](std::size_t usual, bool may_be_long) {
      return random_() % (may_be_long && random_() % rarity == 0 ? rare : usual + 1);
    };
    while (stream_.size() < wanted && size_ < 150000) {
      const std::size_t literals =
          std::max(length(most_literals, long_literals), size_ == 0 ? 1 : fewest_literals);
      const std::size_t match = 4 + length(longest, true);
      put(literals, match, 1 + (random_() % std::min(farthest + 1, size_ + literals)));
    }
    put(12, 0, 0);
    Data stream;
    // Snappy's size, with leading zeros.
    for (unsigned i = 0, width = 3 + (random_() % 3); codec_ == DeviceCodec::snappy && i < width;
         ++i) {
      stream.push_back(((size_ >> (7 * i)) % 128) + (i + 1 < width ? 128 : 0));
    }
    append(stream, stream_);
    return {.stream = stream, .capacity = size_};
  }

 private:
  void put(std::size_t literals, std::size_t match, std::size_t distance) {
    size_ += literals + match;
    if (codec_ == DeviceCodec::lz4)
      put_lz4(literals, match, std::min<std::size_t>(distance, 65535));
    if (codec_ == DeviceCodec::snappy) put_snappy(literals, match, distance);
    if (codec_ == DeviceCodec::blosclz)
      put_blosclz(literals, match, std::min<std::size_t>(distance, 8192 + 65535));
  }

  void extend(std::size_t length, std::size_t from) {
    if (length < from) return;
    stream_.insert(stream_.end(), (length - from) / 255, 255);
    stream_.push_back((length - from) % 255);
  }

  void put_lz4(std::size_t literals, std::size_t match, std::size_t distance) {
    stream_.push_back((16 * std::min<std::size_t>(literals, 15)) +
                      std::clamp<std::size_t>(match, 4, 19) - 4);
    extend(literals, 15);
    append(stream_, noise(literals, random_));
    if (match == 0) return;
    append(stream_, distance, 2);
    extend(match, 19);
  }

  void put_snappy(std::size_t literals, std::size_t match, std::size_t distance) {
    if (literals > 0) {
      const std::size_t width =
          literals > 60 || wasteful_ ? 1 + (literals > 256) + (random_() % 3) : 0;
      stream_.push_back(4 * (width == 0 ? literals - 1 : 59 + width));
      append(stream_, literals - 1, width);
      append(stream_, noise(literals, random_));
    }
    for (std::size_t part = 0; match > 0; match -= part) {
      part = std::min<std::size_t>(match, 64);
      const std::size_t least = distance > 65535 ? 3 : distance > 2047 || part - 4 > 7 ? 2 : 1;
      const std::size_t kind = wasteful_ ? least + (random_() % (4 - least)) : least;
      stream_.push_back(kind + (4 * (kind == 1 ? part - 4 + (distance / 256 * 8) : part - 1)));
      append(stream_, distance, kind == 3 ? 4 : kind);
    }
  }

  void put_blosclz(std::size_t literals, std::size_t match, std::size_t distance) {
    for (std::size_t part = 0; literals > 0; literals -= part) {
      part = std::min<std::size_t>(literals, 32);
      stream_.push_back(part - 1 + (stream_.empty() ? 32 : 0));
      append(stream_, noise(part, random_));
    }
    if (match == 0) return;
    const std::size_t near = std::min<std::size_t>(distance - 1, 8191);
    stream_.push_back((32 * std::min<std::size_t>(match - 2, 7)) + (near / 256));
    extend(match, 9);
    stream_.push_back(near);
    if (near < 8191) return;
    stream_.push_back((distance - 8192) / 256);
    stream_.push_back(distance - 8192);
  }

  DeviceCodec codec_;
  std::mt19937& random_;
  /// Whether numbers take more bytes than they need.
  bool wasteful_ = random_() % 3 == 0;
  Data stream_;
  std::size_t size_ = 0;
};

}  // namespace

Sample craft_tokens(DeviceCodec codec, std::mt19937& random) {
  while (true) {
    Sample sample = TokenWriter(codec, random).write();
    // Blosc would take a stream of the decoded size for raw bytes.
    if (sample.stream.size() != sample.capacity) return sample;
  }
}

}  // namespace zj::test
