// numcodecs' `packbits`: a count of padding bits, then eight bools a byte, highest bit first.
#include <algorithm>

#include "base/error.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class PackBits final : public Codec {
 public:
  explicit PackBits(bool of_bools) : of_bools_(of_bools) {}

  ByteCount encoded_size(ByteCount decoded, ShapeView) const override {
    return {.most = 1 + ceil_div<std::uint64_t>(decoded.most, 8), .exact = decoded.exact};
  }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    if (encoded.empty() || encoded[0] > (encoded.size() == 1 ? 0 : 7)) {
      fail_corrupt("the packbits data does not start with a valid count of padding bits");
    }
    const Bytes decoded = out.take((8 * (encoded.size() - 1)) - encoded[0], "packbits");
    for (std::size_t i = 0; i < decoded.size(); ++i) {
      decoded[i] = (encoded[1 + (i / 8)] >> (7 - (i % 8))) & 1U;
    }
    return decoded;
  }

  Encoded encode(ConstBytes decoded, ShapeView shape) const override {
    Encoded encoded = Encoded::allocate(encoded_size({decoded.size()}, shape).most);
    const Bytes packed = encoded.room();
    std::ranges::fill(packed, 0);
    packed[0] = (8 * (packed.size() - 1)) - decoded.size();
    for (std::size_t i = 0; i < decoded.size(); ++i) {
      packed[1 + (i / 8)] |= (decoded[i] != 0 ? 0x80U : 0U) >> (i % 8);
    }
    if (!of_bools_ && std::ranges::any_of(decoded, [](std::uint8_t byte) { return byte > 1; })) {
      encoded.misfit.emplace(ErrorCode::invalid_argument, "packbits can store only 0 and 1");
    }
    return encoded;
  }

 private:
  bool of_bools_;
};

}  // namespace

std::unique_ptr<Codec> make_packbits(const Json&, Stage& stage) {
  const bool of_bools = stage.data_type.kind == Kind::boolean && !stage.opaque;
  stage.data_type = numeric_type(Kind::unsigned_integer, 1);
  stage.flattened = true;
  return std::make_unique<PackBits>(of_bools);
}

void complete_packbits(NewCodec& codec) { codec.gives = Json::of("|u1"); }

}  // namespace zj
