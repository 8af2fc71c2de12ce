// numcodecs' `lz4`: the decoded size, then one LZ4 block.
#include <lz4.h>

#include <climits>

#include "base/error.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class Lz4 final : public CompressingCodec {
 public:
  LayoutRole role() const override { return {.compressor = Compressor::lz4}; }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    if (encoded.size() < 4) {
      fail_corrupt("the chunk is truncated: {} bytes cannot hold an LZ4 header", encoded.size());
    }
    const auto stated = load_le<std::uint32_t>(encoded.data());
    const ConstBytes block = encoded.subspan(4);
    out.check(stated, "LZ4");
    if (stated > LZ4_MAX_INPUT_SIZE || block.size() > INT_MAX) {
      fail_corrupt("the LZ4 data is larger than an LZ4 block can be");
    }
    const Bytes decoded = out.take(stated, "LZ4");
    const int size = LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                                         reinterpret_cast<char*>(decoded.data()),
                                         static_cast<int>(block.size()), static_cast<int>(stated));
    if (std::cmp_not_equal(size, stated)) fail_corrupt("the LZ4 data is damaged or truncated");
    return decoded;
  }
};

}  // namespace

std::unique_ptr<Codec> make_lz4(const Json&, Stage&) { return std::make_unique<Lz4>(); }

}  // namespace zj
