// numcodecs' `astype` and `quantize`. Both decode by a cast.
#include <cmath>

#include "base/error.hpp"
#include "codec/array_to_array/filter.hpp"
#include "codec/encoder_settings.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class AsType final : public NumberFilter {
 public:
  explicit AsType(const FilterTypes& types)
      : NumberFilter("astype", types, cast_steps(types.encoded, types.decoded)) {}

 private:
  // An integer that wraps into a type no smaller wraps back when it is decoded.
  bool takes_any_number() const {
    const NumberType from = types().decoded;
    const NumberType to = types().encoded;
    const bool alike = from.kind == to.kind || (!from.floating() && !to.floating());
    const bool to_wider_float = to.floating() && to.size > from.size;
    return to_wider_float || (alike && to.size >= from.size && to.kind != Kind::boolean);
  }

  std::optional<FilterSteps> number_steps() const override {
    const Number from = types().decoded.number();
    const Number to = types().encoded.number();
    FilterSteps steps;
    if (takes_any_number()) {
      append_cast(steps, from, to);
      return steps;
    }
    if (is_float(to) && !is_float(from)) {
      FilterSteps restoring;
      append_cast(restoring, from, Number::f64);
      append_cast(restoring, Number::f64, to);
      append_checked_cast(restoring, to, from);
      append_checks(steps, from, restoring);
    }
    append_checked_cast(steps, from, to);
    return steps;
  }

  void encode_numbers(ConstBytes decoded, Bytes encoded, Misfits& misfits) const override {
    const NumberType from = types().decoded;
    const NumberType to = types().encoded;
    const NumberRange stored(to);
    const NumberRange restored(from);
    const auto checked = [&]<class Wide>(Wide value) {
      // An integer near the end of its range may round to a float beyond it.
      if (to.floating() && !from.floating() && stored.holds(value, value)) {
        restored.check<Wide>(value, round_to(to, static_cast<double>(value)), misfits);
      }
      return stored.check(value, value, misfits);
    };
    if (takes_any_number()) {
      cast_numbers(from, decoded, to, encoded);
    } else if (from.floating() || from.size < 8) {
      transform<double>(from, decoded, to, encoded, checked);
      // An integer that does not fit wraps, as its double may not.
      if (misfits.first()) cast_numbers(from, decoded, to, encoded);
    } else {
      transform<long double>(from, decoded, to, encoded, checked);
    }
  }
};

// The least power of two that keeps "digits" decimal places, by the steps that numcodecs takes.
double parse_scale(const Json& configuration, const FilterTypes& types) {
  if (!types.decoded.floating() || !types.encoded.floating()) {
    fail(ErrorCode::metadata, "only floats can be quantized");
  }
  const auto digits = static_cast<double>(configuration.integer("digits", -300, 300));
  const double scale =
      round_to(types.decoded, std::exp2(std::ceil(std::log2(std::pow(10.0, digits)))));
  if (scale == 0 || std::isinf(scale)) {
    fail(ErrorCode::metadata, "{} \"digits\" are beyond the range of the data type", digits);
  }
  return scale;
}

class Quantize final : public NumberFilter {
 public:
  Quantize(const Json& configuration, const FilterTypes& types)
      : NumberFilter("quantize", types, cast_steps(types.encoded, types.decoded)),
        scale_([&] { return parse_scale(configuration, types); }) {}

  CodecRole role() const override {
    return types().decoded == types().encoded ? CodecRole{.rounding = true} : NumberFilter::role();
  }

 private:
  void encode_numbers(ConstBytes decoded, Bytes encoded, Misfits& misfits) const override {
    const NumberType type = types().decoded;
    const double scale = scale_.get();
    const NumberRange stored(types().encoded);
    transform<double>(type, decoded, types().encoded, encoded, [&](double value) {
      const double rounded = round_to(type, std::rint(round_to(type, scale * value)) / scale);
      // A number so large that this overflows is kept as it is.
      return stored.check(value, std::isinf(rounded) ? value : rounded, misfits);
    });
  }

  std::optional<FilterSteps> number_steps() const override {
    FilterSteps steps;
    append_cast(steps, types().decoded.number(), Number::f64);
    steps.push_back({.op = FilterOp::quantize,
                     .from = Number::f64,
                     .to = Number::f64,
                     .precision = types().decoded.number(),
                     .a = std::bit_cast<std::uint64_t>(scale_.get())});
    append_checked_cast(steps, Number::f64, types().encoded.number());
    return steps;
  }

  EncoderSettings<double> scale_;
};

}  // namespace

std::unique_ptr<Codec> make_astype(const Json& configuration, Stage& stage) {
  const FilterTypes types =
      parse_filter_types(configuration, "decode_dtype", "encode_dtype", stage);
  return types.decoded == types.encoded ? nullptr : std::make_unique<AsType>(types);
}

std::unique_ptr<Codec> make_quantize(const Json& configuration, Stage& stage) {
  return std::make_unique<Quantize>(configuration,
                                    parse_filter_types(configuration, "dtype", "astype", stage));
}

void complete_astype(NewCodec& codec) {
  codec.fall_back("decode_dtype", codec.takes);
  codec.gives = codec.configuration.required("encode_dtype");
}

}  // namespace zj
