#include "gpu/kernels/encode/options.hpp"

namespace zj::encode {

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
  return (3 * load.total) + (256 * load.count);
}

}  // namespace zj::encode
