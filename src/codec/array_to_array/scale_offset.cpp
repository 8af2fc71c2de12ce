// `scale_offset`: stores `(value - offset) * scale`, computed in the array's own data type. For
// integers, a result that the type cannot hold exactly is an error.
#include "base/error.hpp"
#include "codec/array_to_array/filter.hpp"
#include "codec/registry.hpp"
#include "format/fill_value.hpp"

namespace zj {
namespace {

/// `Wide` is double, int64 or uint64.
template <class Wide>
class ScaleOffset final : public NumberFilter {
 public:
  ScaleOffset(const Json& configuration, const DataType& data_type, NumberType type)
      : NumberFilter("scale_offset", {.decoded = type, .encoded = type}), type_(type) {
    const auto scalar = [&](const Json& json, Wide fallback) {
      return json.is_null() ? fallback : load_one<Wide>(type, parse_fill_value(json, data_type));
    };
    scale_ = scalar(configuration["scale"], 1);
    offset_ = scalar(configuration["offset"], 0);
    if (scale_ == 0) fail(ErrorCode::metadata, "\"scale\" must not be 0");
  }

  std::vector<std::uint8_t> encode_fill(ConstBytes fill_value) const override {
    std::vector<std::uint8_t> encoded(type_.size);
    transform<Wide>(type_, fill_value, type_, encoded,
                    [&](Wide value) { return encode_one(value); });
    return encoded;
  }

 private:
  void decode_numbers(ConstBytes encoded, Bytes decoded) const override {
    transform<Wide>(type_, encoded, type_, decoded, [&](Wide value) { return decode_one(value); });
  }

  void encode_numbers(ConstBytes decoded, Bytes encoded,
                      [[maybe_unused]] Misfits& misfits) const override {
    const NumberRange stored(type_);
    transform<Wide>(type_, decoded, type_, encoded, [&](Wide value) {
      const Wide result = encode_one(value);
      if constexpr (std::is_floating_point_v<Wide>) stored.check(value, result, misfits);
      return result;
    });
  }

  Wide encode_one(Wide value) const {
    if constexpr (std::is_floating_point_v<Wide>) {
      return round_to(type_, value - offset_) * scale_;
    } else {
      Wide result = 0;
      if (__builtin_sub_overflow(value, offset_, &result) ||
          __builtin_mul_overflow(result, scale_, &result) || !fits(result)) {
        fail(ErrorCode::invalid_argument, "scale_offset takes {} out of its data type's range",
             value);
      }
      return result;
    }
  }

  Wide decode_one(Wide value) const {
    if constexpr (std::is_floating_point_v<Wide>) {
      return round_to(type_, value / scale_) + offset_;
    } else {
      // The least integer divided by -1 overflows, so that scale is a subtraction.
      const bool negate = std::cmp_equal(scale_, -1);
      if (!negate && value % scale_ != 0) {
        fail_corrupt("scale_offset: the stored {} is not a multiple of the scale {}", value,
                     scale_);
      }
      Wide result = 0;
      const bool overflow = negate ? __builtin_sub_overflow(offset_, value, &result)
                                   : __builtin_add_overflow(value / scale_, offset_, &result);
      if (overflow || !fits(result)) {
        fail_corrupt("scale_offset takes the stored {} out of its data type's range", value);
      }
      return result;
    }
  }

  bool fits(Wide value) const {
    return std::cmp_greater_equal(value, type_.least()) && std::cmp_less_equal(value, type_.most());
  }

  NumberType type_;
  Wide scale_;
  Wide offset_;
};

}  // namespace

std::unique_ptr<Codec> make_scale_offset(const Json& configuration, Stage& stage) {
  allow_only(configuration, {"scale", "offset"});
  const DataType& data_type = stage.data_type;
  const NumberType type = real_number_type(data_type);
  if (type.floating()) return std::make_unique<ScaleOffset<double>>(configuration, data_type, type);
  if (type.is_signed()) {
    return std::make_unique<ScaleOffset<std::int64_t>>(configuration, data_type, type);
  }
  return std::make_unique<ScaleOffset<std::uint64_t>>(configuration, data_type, type);
}

}  // namespace zj
