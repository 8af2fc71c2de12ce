// numcodecs' `fixedscaleoffset`: decodes as `encoded / scale + offset`.
#include "base/error.hpp"
#include "codec/filter.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class FixedScaleOffset final : public NumberFilter {
 public:
  FixedScaleOffset(const Json& configuration, const FilterTypes& types)
      : NumberFilter("fixedscaleoffset", types),
        arithmetic_(types.encoded.floating() ? types.encoded : NumberType{Kind::floating, 8}),
        scale_(round_to(arithmetic_, configuration.number("scale"))),
        offset_(round_to(arithmetic_, configuration.number("offset"))) {}

 private:
  void decode_numbers(ConstBytes encoded, Bytes decoded) const override {
    transform<double>(types().encoded, encoded, types().decoded, decoded, [&](double value) {
      return round_to(arithmetic_, round_to(arithmetic_, value / scale_) + offset_);
    });
  }

  /// NumPy computes in the encoded type if that is a float, and otherwise in float64.
  NumberType arithmetic_;
  double scale_;
  double offset_;
};

}  // namespace

std::unique_ptr<Codec> make_fixedscaleoffset(const Json& configuration, Stage& stage) {
  const FilterTypes types = parse_filter_types(configuration, "dtype", "astype", stage);
  if (types.parts != 1) fail(ErrorCode::unsupported, "complex numbers are not supported");
  return std::make_unique<FixedScaleOffset>(configuration, types);
}

}  // namespace zj
