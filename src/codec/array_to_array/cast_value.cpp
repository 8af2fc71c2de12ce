// `cast_value`: stores each value in another data type. Both directions look in a map of scalars,
// then round, then apply the rule for values out of range.
#include "base/error.hpp"
#include "codec/array_to_array/filter.hpp"
#include "codec/registry.hpp"
#include "format/fill_value.hpp"

namespace zj {
namespace {

int significant_bits(NumberType type) {
  if (!type.floating()) return static_cast<int>(8 * type.size) - (type.is_signed() ? 1 : 0);
  return static_cast<int>(filter::fraction_bits(type.number())) + 1;
}

int top_exponent(NumberType type) {
  if (type.size == 8) return 1023;
  return type.size == 4 || type.kind == Kind::bfloat16 ? 127 : 15;
}

bool holds_all_of(NumberType to, NumberType from) {
  if (significant_bits(to) < significant_bits(from)) return false;
  if (from.floating()) return to.floating() && top_exponent(to) >= top_exponent(from);
  return to.floating() || to.least() <= from.least();
}

/// One direction of the codec.
FilterSteps cast_value_steps(const Json& configuration, std::string_view direction,
                             const DataType& from_type, const DataType& to_type) {
  const Number from = real_number_type(from_type).number();
  const Number to = real_number_type(to_type).number();
  const Number wide = convert::widest(from);
  const auto map = configuration["scalar_map"].list_or_empty(direction);
  // The names are in the order of the two enumerations.
  const FilterStep cast{.op = FilterOp::cast_value,
                        .from = wide,
                        .to = to,
                        .rounding = static_cast<Rounding>(configuration.choice_or(
                            "rounding", 0,
                            {"nearest-even", "towards-zero", "towards-positive", "towards-negative",
                             "nearest-away"})),
                        .out_of_range = static_cast<OutOfRange>(
                            configuration.choice_or("out_of_range", 2, {"clamp", "wrap"})),
                        .a = map.size(),
                        .codec = "cast_value",
                        .fault = "is out of the range of"};
  FilterSteps steps;
  if (map.empty() && from != to &&
      holds_all_of(real_number_type(to_type), real_number_type(from_type))) {
    append_cast(steps, from, to);
    return steps;
  }
  append_cast(steps, from, wide);
  steps.push_back(cast);
  const auto bits = [](const Json& json, const DataType& type) {
    return load_le<std::uint64_t>(parse_fill_value(json, type).data(), type.size);
  };
  for (const Json& pair : map) {
    if (!pair.is_list() || pair.items().size() != 2) {
      fail(ErrorCode::metadata, "\"scalar_map\" must hold pairs, not {}", pair.excerpt());
    }
    steps.push_back({.op = FilterOp::entry,
                     .from = to,
                     .to = to,
                     .a = filter::widen(from, bits(pair.items()[0], from_type)),
                     .b = bits(pair.items()[1], to_type)});
  }
  return steps;
}

class CastValue final : public NumberFilter {
 public:
  CastValue(const Json& configuration, const DataType& decoded, const DataType& encoded)
      : NumberFilter("cast_value",
                     {.decoded = real_number_type(decoded), .encoded = real_number_type(encoded)},
                     cast_value_steps(configuration, "decode", encoded, decoded)),
        encode_(cast_value_steps(configuration, "encode", decoded, encoded)) {
    if (configuration["out_of_range"].text() == "wrap" && types().encoded.floating()) {
      fail(ErrorCode::metadata, "only integers can wrap, not {}", encoded.name);
    }
  }

  std::vector<std::uint8_t> encode_fill(ConstBytes fill_value) const override {
    std::vector<std::uint8_t> encoded(types().encoded.size);
    run_filters(encode_, fill_value, encoded.data(), ErrorCode::invalid_argument);
    return encoded;
  }

 private:
  void encode_numbers(ConstBytes decoded, Bytes encoded, Misfits&) const override {
    run_filters(encode_, decoded, encoded.data(), ErrorCode::invalid_argument);
  }

  std::optional<FilterSteps> number_steps() const override { return encode_; }

  FilterSteps encode_;
};

}  // namespace

std::unique_ptr<Codec> make_cast_value(const Json& configuration, Stage& stage) {
  allow_only(configuration, {"data_type", "rounding", "out_of_range", "scalar_map"});
  const DataType decoded =
      std::exchange(stage.data_type, parse_data_type(configuration.required("data_type")));
  return std::make_unique<CastValue>(configuration, decoded, stage.data_type);
}

void complete_cast_value(NewCodec& codec) {
  codec.gives = Json::parse(parse_data_type(codec.configuration.required("data_type")).descriptor);
}

}  // namespace zj
