#include "gpu/kernels/encode/options.hpp"

#include <algorithm>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {
namespace {

std::size_t most_blocks(const StreamLoad& load) {
  return std::min(load.count * Block::count_of(load.largest),
                  load.count + (load.total / kBlockSize));
}

/// As the codec's own library counts it.
int library_level(DeviceCodec codec, Level level) {
  constexpr int kZstdDefault = 3;
  constexpr int kZlibDefault = 6;
  if (codec != DeviceCodec::zstd) return level.value < 0 ? kZlibDefault : level.value;
  if (level.of_blosc) return (2 * level.value) - 1;
  return level.value == 0 ? kZstdDefault : level.value;
}

/// Near the shortest match that the codec's library takes at that level and size.
std::uint8_t hashed_of_bytes(DeviceCodec codec, Level level) {
  if (codec != DeviceCodec::zstd) return codec == DeviceCodec::deflate ? 4 : 6;
  const int value = library_level(codec, level);
  if (level.shuffle == Shuffle::bit) return value < 5 ? 6 : 5;
  if (value < 3) return 6;
  const std::uint64_t size = level.stream_size;
  return size <= 16 * kKiB || (size > 128 * kKiB && size <= 256 * kKiB) ? 4 : 5;
}

}  // namespace

Options options_of(DeviceCodec codec, Level level) {
  const int value = library_level(codec, level);
  Options options{.codec = codec,
                  .bit_planes = level.shuffle == Shuffle::bit,
                  .element_size = static_cast<std::uint8_t>(
                      std::clamp<std::uint64_t>(level.element_size, 1, 8))};
  if (codec == DeviceCodec::zstd) options.effort = value < 6 ? 2 : 8;
  if (codec == DeviceCodec::deflate)
    options.effort = value < 2 ? value : value < 5 ? 2 : value < 6 ? 8 : 16;
  // The libraries draw on their whole window for wide elements, and we need the full effort to
  // stay near.
  const bool brief = level.element_size <= (codec == DeviceCodec::zstd ? 2U : 4U);
  options.brief_effort = brief ? ceil_div<std::uint8_t>(options.effort, 4) : options.effort;
  if (codec == DeviceCodec::zstd && options.bit_planes && value >= 5) options.effort = 8;
  options.hashed_of_bytes = hashed_of_bytes(codec, level);
  return options;
}

bool matches_reference(DeviceCodec codec, Level level) {
  const int value = library_level(codec, level);
  if (codec == DeviceCodec::zstd)
    return value <= (level.shuffle == Shuffle::bit && level.stream_size <= kBlockSize ? 5 : 3);
  if (codec == DeviceCodec::deflate) return value <= (level.of_blosc ? 5 : 6);
  return codec == DeviceCodec::lz4;
}

std::size_t output_bound(DeviceCodec /*codec*/, std::size_t size) {
  return size + (size / 255) + 32;
}

std::size_t scratch_size(const Options& /*options*/, const StreamLoad& load) {
  // The last term is for rounding up a stream's last block.
  return (most_blocks(load) * (sizeof(Block) + (2 * Block::kSpare))) + (4 * load.total) +
         (sizeof(Hint) * load.total / kPiece) + (80 * load.count);
}

EncodeBatch make_batch(const Options& options, const StreamLoad& load, const EncodeTable& table,
                       Bytes scratch) {
  return {.table = table,
          .options = options,
          .streams = static_cast<std::uint32_t>(load.count),
          .teams = static_cast<std::uint32_t>(most_blocks(load)),
          .blocks = reinterpret_cast<Block*>(scratch.data()),
          .block_scratch = scratch.data() + (most_blocks(load) * sizeof(Block))};
}

}  // namespace zj::encode
