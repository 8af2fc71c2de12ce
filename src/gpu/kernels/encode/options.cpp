#include "gpu/kernels/encode/options.hpp"

#include <algorithm>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {
namespace {

std::size_t most_blocks(const StreamLoad& load) {
  return std::min(load.count * Block::count_of(load.largest),
                  load.count + (load.total / kBlockSize));
}

}  // namespace

Options options_of(DeviceCodec codec, Level level) {
  const bool stores = level.value == 0 && codec == DeviceCodec::deflate;
  return {.codec = codec, .effort = static_cast<std::uint8_t>(stores ? 0 : 1)};
}

bool matches_reference(DeviceCodec codec, Level level) {
  if (codec == DeviceCodec::zstd) return level.value <= 3;
  if (codec == DeviceCodec::deflate) return level.value <= 6;
  return codec == DeviceCodec::lz4;
}

std::size_t output_bound(DeviceCodec /*codec*/, std::size_t size) {
  return size + (size / 255) + 32;
}

std::size_t scratch_size(const Options& /*options*/, const StreamLoad& load) {
  return (most_blocks(load) * (sizeof(Block) + (2 * Block::kSpare))) +
         (4 * (load.total + (16 * load.count)));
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
