// `blosc`. The chunk's header says how it was compressed, so the configuration is not needed.
#include <blosc.h>

#include "base/error.hpp"
#include "codec/blosc_frame.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class Blosc final : public CompressingCodec {
 public:
  LayoutRole role() const override { return {.compressor = Compressor::blosc}; }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    const BloscHeader header = parse_blosc_header(encoded, encoded.size());
    const Bytes decoded = out.take(header.decoded_size, "Blosc");
    const int size = blosc_decompress_ctx(encoded.data(), decoded.data(), decoded.size(), 1);
    if (std::cmp_not_equal(size, decoded.size())) {
      fail_corrupt("the Blosc data is damaged (c-blosc returned {})", size);
    }
    return decoded;
  }
};

}  // namespace

std::unique_ptr<Codec> make_blosc(const Json&, Stage&) { return std::make_unique<Blosc>(); }

}  // namespace zj
