// numcodecs' `shuffle`: the first byte of every element, then the second, and so on.
#include <algorithm>

#include "codec/registry.hpp"

namespace zj {
namespace {

// `Size` is an integral constant for the common sizes, so that those loops vectorise.
template <class Size>
void unshuffle(const std::uint8_t* __restrict planes, std::size_t count, Size size,
               std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < size; ++byte) {
      out[(i * size) + byte] = planes[(byte * count) + i];
    }
  }
}

template <std::size_t kSize>
using Constant = std::integral_constant<std::size_t, kSize>;

class ByteShuffle final : public Codec {
 public:
  explicit ByteShuffle(std::uint32_t size) : size_(size) {}

  LayoutRole role() const override { return {.shuffle = size_}; }
  ByteCount encoded_size(ByteCount decoded, ShapeView) const override { return decoded; }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    const Bytes decoded = out.take(encoded.size(), "shuffled");
    const std::size_t count = encoded.size() / size_;
    const auto run = [&](auto size) { unshuffle(encoded.data(), count, size, decoded.data()); };
    if (size_ == 2) {
      run(Constant<2>());
    } else if (size_ == 4) {
      run(Constant<4>());
    } else if (size_ == 8) {
      run(Constant<8>());
    } else {
      run(size_);
    }
    // HDF5 leaves the bytes after the last whole element in place.
    std::ranges::copy(encoded.subspan(count * size_), decoded.subspan(count * size_).begin());
    return decoded;
  }

 private:
  std::uint32_t size_;
};

}  // namespace

std::unique_ptr<Codec> make_shuffle(const Json& configuration, Stage& stage) {
  const std::int64_t fallback = stage.v2_big_endian ? 4 : stage.data_type.size;
  const std::int64_t size = configuration.integer_or("elementsize", fallback, 0, INT32_MAX);
  return size > 1 ? std::make_unique<ByteShuffle>(size) : nullptr;
}

}  // namespace zj
