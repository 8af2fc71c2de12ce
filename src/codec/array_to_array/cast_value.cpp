// `cast_value`: stores each value in another data type. Both directions look in a map of scalars,
// then round, then apply the rule for values out of range.
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "codec/array_to_array/filter.hpp"
#include "codec/registry.hpp"
#include "format/fill_value.hpp"

namespace zj {
namespace {

using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64, "every 64-bit integer must be exact");

// The order of both is that of their names in `Cast`'s constructor.
enum class Rounding : std::uint8_t { nearest_even, to_zero, up, down, nearest_away };
enum class OutOfRange : std::uint8_t { clamp, wrap, error };

int significant_bits(NumberType type) {
  if (!type.floating()) return static_cast<int>(8 * type.size) - (type.is_signed() ? 1 : 0);
  if (type.size == 2) return type.kind == Kind::bfloat16 ? 8 : 11;
  return type.size == 4 ? 24 : 53;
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
class Cast {
 public:
  Cast(const Json& configuration, std::string_view direction, const DataType& from,
       const DataType& to)
      : from_(real_number_type(from)),
        to_(real_number_type(to)),
        to_name_(to.name),
        failure_(direction == "encode" ? ErrorCode::invalid_argument : ErrorCode::corrupt_chunk),
        rounding_(static_cast<Rounding>(
            configuration.choice_or("rounding", 0,
                                    {"nearest-even", "towards-zero", "towards-positive",
                                     "towards-negative", "nearest-away"}))),
        out_of_range_(static_cast<OutOfRange>(
            configuration.choice_or("out_of_range", 2, {"clamp", "wrap"}))) {
    for (const Json& pair : configuration["scalar_map"].list_or_empty(direction)) {
      if (!pair.is_list() || pair.items().size() != 2) {
        fail(ErrorCode::metadata, "\"scalar_map\" must hold pairs, not {}", pair.excerpt());
      }
      map_.emplace_back(load_one<Exact>(from_, parse_fill_value(pair.items()[0], from)),
                        load_one<Exact>(to_, parse_fill_value(pair.items()[1], to)));
    }
  }

  void run(ConstBytes in, Bytes out) const {
    const bool exact = holds_all_of(to_, from_);
    if (exact && map_.empty()) {
      convert(from_, in, to_, out);
    } else if (exact && significant_bits(to_) <= 53) {
      transform<double>(from_, in, to_, out, [&](double value) {
        const Exact* mapped = find(value);
        return mapped != nullptr ? static_cast<double>(*mapped) : value;
      });
    } else {
      transform<Exact>(from_, in, to_, out, [&](Exact value) {
        if (const Exact* mapped = find(value)) return *mapped;
        return to_.floating() ? to_float(value) : to_integer(value);
      });
    }
  }

 private:
  const Exact* find(Exact value) const {
    for (const auto& [key, mapped] : map_) {
      if (key == value || (std::isnan(key) && std::isnan(value))) return &mapped;
    }
    return nullptr;
  }

  Exact round(Exact value) const {
    if (rounding_ == Rounding::nearest_even) return std::nearbyint(value);
    if (rounding_ == Rounding::nearest_away) return std::round(value);
    if (rounding_ == Rounding::to_zero) return std::trunc(value);
    return rounding_ == Rounding::up ? std::ceil(value) : std::floor(value);
  }

  Exact to_float(Exact value) const {
    if (!std::isfinite(value) || value == 0) return value;
    const int top = top_exponent(to_);
    const int last_place = std::max(std::ilogb(value), 1 - top) - significant_bits(to_) + 1;
    const Exact rounded = std::ldexp(round(std::ldexp(value, -last_place)), last_place);
    if (rounded == 0 || std::ilogb(rounded) <= top) return rounded;
    if (out_of_range_ != OutOfRange::clamp) fail_range(value);
    return std::copysign(std::numeric_limits<Exact>::infinity(), value);
  }

  Exact to_integer(Exact value) const {
    const Exact rounded = round(value);
    const auto least = static_cast<Exact>(to_.least());
    const auto most = static_cast<Exact>(to_.most());
    if (rounded >= least && rounded <= most) return rounded;
    if (!std::isfinite(value) || out_of_range_ == OutOfRange::error) fail_range(value);
    if (out_of_range_ == OutOfRange::clamp) return std::clamp(rounded, least, most);
    // Storing an integer wraps it.
    const Exact wrapped = std::fmod(rounded, 0x1p64L);
    return wrapped < 0 ? wrapped + 0x1p64L : wrapped;
  }

  [[noreturn]] void fail_range(Exact value) const {
    fail(failure_, "cast_value: {} is out of the range of {}", static_cast<double>(value),
         to_name_);
  }

  NumberType from_;
  NumberType to_;
  std::string to_name_;
  ErrorCode failure_;
  Rounding rounding_;
  OutOfRange out_of_range_;
  std::vector<std::pair<Exact, Exact>> map_;
};

class CastValue final : public NumberFilter {
 public:
  CastValue(const Json& configuration, const DataType& decoded, const DataType& encoded)
      : NumberFilter("cast_value",
                     {.decoded = real_number_type(decoded), .encoded = real_number_type(encoded)}),
        encode_(configuration, "encode", decoded, encoded),
        decode_(configuration, "decode", encoded, decoded) {
    if (configuration["out_of_range"].text() == "wrap" && types().encoded.floating()) {
      fail(ErrorCode::metadata, "only integers can wrap, not {}", encoded.name);
    }
  }

  std::vector<std::uint8_t> encode_fill(ConstBytes fill_value) const override {
    std::vector<std::uint8_t> encoded(types().encoded.size);
    encode_.run(fill_value, encoded);
    return encoded;
  }

 private:
  void decode_numbers(ConstBytes encoded, Bytes decoded) const override {
    decode_.run(encoded, decoded);
  }

  void encode_numbers(ConstBytes decoded, Bytes encoded, Misfits&) const override {
    encode_.run(decoded, encoded);
  }

  Cast encode_;
  Cast decode_;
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
