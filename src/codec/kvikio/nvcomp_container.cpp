#include "codec/kvikio/nvcomp_container.hpp"

#include "base/error.hpp"
#include "base/portable.hpp"

namespace zj {
namespace {

// The header is a little-endian C struct. These are the offsets of the members that matter.
constexpr std::size_t kFormatAt = 6;
constexpr std::size_t kDecodedSizeAt = 16;
constexpr std::size_t kCountAt = 24;
constexpr std::size_t kPieceSizeAt = 48;
constexpr std::size_t kPayloadAt = 56;
/// The table has each stream's offset into the payload, and then each stream's size.
constexpr std::size_t kTableAt = 72;
constexpr std::size_t kWord = sizeof(std::uint64_t);

StreamCodec codec_of(unsigned format) {
  if (format > 1) {
    fail_corrupt("the nvCOMP container has the format {}, which is neither LZ4 nor Snappy", format);
  }
  return format == 0 ? StreamCodec::lz4 : StreamCodec::snappy;
}

}  // namespace

NvcompContainer parse_nvcomp_container(ConstBytes stored) {
  if (stored.size() < kTableAt) {
    fail_corrupt("the chunk is truncated: {} bytes cannot hold an nvCOMP header", stored.size());
  }
  const auto word = [&](std::size_t at) { return load_le<std::uint64_t>(stored.data() + at); };
  NvcompContainer container{.codec = codec_of(stored[kFormatAt]),
                            .decoded_size = word(kDecodedSizeAt),
                            .piece_size = word(kPieceSizeAt)};
  const std::uint64_t count = word(kCountAt);
  if (container.decoded_size == 0 || container.piece_size == 0 ||
      count != ((container.decoded_size - 1) / container.piece_size) + 1) {
    fail_corrupt("the nvCOMP header is damaged: {} pieces of {} bytes do not make {} bytes", count,
                 container.piece_size, container.decoded_size);
  }
  const std::uint64_t payload = load_le<std::uint32_t>(stored.data() + kPayloadAt);
  if (payload < kTableAt || payload > stored.size() || count > (payload - kTableAt) / (2 * kWord)) {
    fail_corrupt(
        "the nvCOMP container is damaged or truncated: a table of {} pieces cannot end by byte {} "
        "of {}",
        count, payload, stored.size());
  }
  const std::uint64_t room = stored.size() - payload;
  container.streams.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t offset = word(kTableAt + (i * kWord));
    const std::uint64_t size = word(kTableAt + ((count + i) * kWord));
    if (size == 0 || offset > room || size > room - offset) {
      fail_corrupt(
          "the nvCOMP container is damaged or truncated: piece {} claims {} bytes at offset {} of "
          "a payload of {}",
          i, size, offset, room);
    }
    container.streams.push_back({.offset = payload + offset, .size = size});
  }
  return container;
}

}  // namespace zj
