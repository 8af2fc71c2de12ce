// numcodecs' `fixedscaleoffset`: stores `(value - offset) * scale`, rounded to a whole number.
#include <cmath>

#include "base/error.hpp"
#include "codec/array_to_array/filter.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

// A setting that Python reads as an int, so that NumPy does not turn integers into floats for it.
std::optional<std::int64_t> python_int(const Json& json) {
  return json.text().find_first_of(".eE") == std::string::npos ? json.to_integer() : std::nullopt;
}

// NumPy computes in the type of the array if that is a float, and otherwise in float64.
class Arithmetic {
 public:
  Arithmetic(const Json& configuration, NumberType given)
      : type_(given.floating() ? given : NumberType{Kind::floating, 8}),
        scale_(round_to(type_, configuration.number("scale"))),
        offset_(round_to(type_, configuration.number("offset"))) {}

  double subtract(double value) const { return round_to(type_, value - offset_); }
  double multiply(double value) const { return std::rint(round_to(type_, value * scale_)); }
  double decode(double value) const {
    return round_to(type_, round_to(type_, value / scale_) + offset_);
  }
  FilterSteps decode_steps(const FilterTypes& types) const {
    return unscale_steps(types, type_.number(), scale_, offset_);
  }

  FilterStep encode_step() const { return scale_step(type_.number(), scale_, offset_); }
  bool is_regular() const { return std::isfinite(scale_) && scale_ != 0 && std::isfinite(offset_); }

 private:
  NumberType type_;
  double scale_;
  double offset_;
};

class FixedScaleOffset final : public NumberFilter {
 public:
  FixedScaleOffset(const Json& configuration, const FilterTypes& types)
      : NumberFilter("fixedscaleoffset", types,
                     Arithmetic(configuration, types.encoded).decode_steps(types)),
        decoding_(configuration, types.encoded),
        encoding_(configuration, types.decoded),
        whole_scale_(python_int(configuration["scale"])),
        whole_offset_(python_int(configuration["offset"])) {}

 private:
  void encode_numbers(ConstBytes decoded, Bytes encoded, Misfits& misfits) const override {
    const NumberType from = types().decoded;
    const NumberType to = types().encoded;
    const NumberRange stored(to);
    const NumberRange restored(from);
    const auto checked = [&]<class Wide>(Wide value, Wide result) {
      // Rounding may take an integer near the end of its range beyond it.
      if (!from.floating() && from.kind != Kind::boolean && stored.holds(value, result)) {
        restored.check<Wide>(value, decoding_.decode(static_cast<double>(result)), misfits);
      }
      return stored.check(value, result, misfits);
    };
    if (!from.floating() && whole_offset_) {
      transform<long double>(from, decoded, to, encoded, [&](long double value) {
        const long double shifted = value - *whole_offset_;
        return checked(value, whole_scale_ ? shifted * *whole_scale_
                                           : encoding_.multiply(static_cast<double>(shifted)));
      });
      return;
    }
    // What the ends of an integer type decode to can round to just outside it. Such values come
    // back when a chunk is partly overwritten.
    const auto least = static_cast<double>(to.least());
    const double most = std::nextafter(static_cast<double>(to.most()) + 1, 0);
    const auto decoded_end = [&](double end) {
      const double value = from.floating() && !to.floating()
                               ? round_to(from, decoding_.decode(std::trunc(end)))
                               : NAN;
      return std::isfinite(value) ? value : NAN;
    };
    const double first = decoded_end(least);
    const double last = decoded_end(most);
    transform<double>(from, decoded, to, encoded, [&](double value) {
      const double result = encoding_.multiply(encoding_.subtract(value));
      return value == first || value == last ? std::clamp(result, least, most)
                                             : checked(value, result);
    });
  }

  /// Whether doubles give the digits that `encode_numbers` computes in long doubles.
  bool doubles_suffice() const {
    if (types().decoded.floating() || !whole_offset_) return true;
    const double shifted = std::exp2(8.0 * static_cast<double>(types().decoded.size)) +
                           std::abs(static_cast<double>(*whole_offset_));
    return shifted * std::abs(static_cast<double>(whole_scale_.value_or(1))) < 0x1p53;
  }

  std::optional<FilterSteps> number_steps() const override {
    if (!encoding_.is_regular() || !doubles_suffice()) return std::nullopt;
    const Number from = types().decoded.number();
    FilterSteps steps;
    append_cast(steps, from, Number::f64);
    steps.push_back(encoding_.encode_step());
    steps.push_back({.op = FilterOp::round, .from = Number::f64, .to = Number::f64});
    if (from <= Number::u64) {
      const NumberType wide{.kind = Kind::floating, .size = 8};
      FilterSteps restoring = decoding_.decode_steps({.decoded = wide, .encoded = wide});
      append_checked_cast(restoring, Number::f64, from);
      append_checks(steps, Number::f64, restoring);
    }
    append_checked_cast(steps, Number::f64, types().encoded.number());
    return steps;
  }

  Arithmetic decoding_;
  Arithmetic encoding_;
  std::optional<std::int64_t> whole_scale_;
  std::optional<std::int64_t> whole_offset_;
};

}  // namespace

std::unique_ptr<Codec> make_fixedscaleoffset(const Json& configuration, Stage& stage) {
  const FilterTypes types = parse_filter_types(configuration, "dtype", "astype", stage);
  if (types.parts != 1) fail(ErrorCode::unsupported, "complex numbers are not supported");
  return std::make_unique<FixedScaleOffset>(configuration, types);
}

}  // namespace zj
