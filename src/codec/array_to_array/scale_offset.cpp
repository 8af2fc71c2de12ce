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
  ScaleOffset(NumberType type, Wide scale, Wide offset)
      : NumberFilter("scale_offset", {type, type}, decode_steps(type, scale, offset)),
        type_(type),
        scale_(scale),
        offset_(offset) {}

  static std::unique_ptr<Codec> make(const Json& configuration, const DataType& data_type) {
    const NumberType type = real_number_type(data_type);
    const auto scalar = [&](const Json& json, Wide fallback) {
      return json.is_null() ? fallback : load_one<Wide>(type, parse_fill_value(json, data_type));
    };
    const Wide scale = scalar(configuration["scale"], 1);
    if (scale == 0) fail(ErrorCode::metadata, "\"scale\" must not be 0");
    return std::make_unique<ScaleOffset>(type, scale, scalar(configuration["offset"], 0));
  }

  std::vector<std::uint8_t> encode_fill(ConstBytes fill_value) const override {
    std::vector<std::uint8_t> encoded(type_.size);
    transform<Wide>(type_, fill_value, type_, encoded,
                    [&](Wide value) { return encode_one(value); });
    return encoded;
  }

 private:
  static FilterSteps decode_steps(NumberType type, Wide scale, Wide offset) {
    const Number number = type.number();
    if constexpr (std::is_floating_point_v<Wide>) {
      return unscale_steps({type, type}, number, scale, offset);
    } else {
      FilterSteps steps;
      append_cast(steps, number, convert::widest(number));
      steps.push_back({.op = FilterOp::unscale_exactly,
                       .from = convert::widest(number),
                       .to = number,
                       .a = static_cast<std::uint64_t>(scale),
                       .b = static_cast<std::uint64_t>(offset),
                       .codec = "scale_offset",
                       .fault = "is stored, but is not a multiple of the scale or decodes beyond"});
      return steps;
    }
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

  std::optional<FilterSteps> number_steps() const override {
    const Number number = type_.number();
    FilterSteps steps;
    append_cast(steps, number, convert::widest(number));
    if constexpr (std::is_floating_point_v<Wide>) {
      if (!std::isfinite(scale_) || !std::isfinite(offset_)) return std::nullopt;
      steps.push_back(scale_step(number, scale_, offset_));
      append_cast(steps, Number::f64, number);
    } else {
      steps.push_back({.op = FilterOp::scale_exactly,
                       .from = convert::widest(number),
                       .to = number,
                       .a = static_cast<std::uint64_t>(scale_),
                       .b = static_cast<std::uint64_t>(offset_)});
    }
    return steps;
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
  if (type.floating()) return ScaleOffset<double>::make(configuration, data_type);
  if (type.is_signed()) return ScaleOffset<std::int64_t>::make(configuration, data_type);
  return ScaleOffset<std::uint64_t>::make(configuration, data_type);
}

}  // namespace zj
