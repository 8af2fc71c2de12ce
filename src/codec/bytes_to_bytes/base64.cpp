// numcodecs' `base64`.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class Base64 final : public CompressingCodec {
 public:
  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    const auto bytes = decode_base64(as_text(encoded));
    if (!bytes) fail_corrupt("the chunk is not valid base64");
    const Bytes decoded = out.take(bytes->size(), "base64");
    std::ranges::copy(*bytes, decoded.begin());
    return decoded;
  }

  Encoded encode(ConstBytes decoded, ShapeView) const override {
    const std::string text = to_base64(decoded);
    return Encoded::copy_of(bytes_of(text));
  }
};

}  // namespace

std::unique_ptr<Codec> make_base64(const Json&, Stage&) { return std::make_unique<Base64>(); }

}  // namespace zj
