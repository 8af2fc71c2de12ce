// numcodecs' `base64`.
#include <algorithm>

#include "base/error.hpp"
#include "codec/registry.hpp"
#include "format/text.hpp"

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
    constexpr std::string_view kDigits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Encoded encoded = Encoded::allocate(4 * ceil_div<std::size_t>(decoded.size(), 3));
    std::uint8_t* next = encoded.owner.get();
    for (std::size_t at = 0; at < decoded.size(); at += 3) {
      const std::size_t count = std::min<std::size_t>(decoded.size() - at, 3);
      std::uint32_t group = 0;
      for (std::size_t i = 0; i < count; ++i) group |= decoded[at + i] << (16 - (8 * i));
      for (std::size_t i = 0; i < 4; ++i) {
        *next++ = i <= count ? kDigits[(group >> (18 - (6 * i))) & 63U] : '=';
      }
    }
    return encoded;
  }
};

}  // namespace

std::unique_ptr<Codec> make_base64(const Json&, Stage&) { return std::make_unique<Base64>(); }

}  // namespace zj
