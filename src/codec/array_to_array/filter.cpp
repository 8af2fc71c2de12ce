#include "codec/array_to_array/filter.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/error.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

bool is_time(const DataType& type) {
  return type.kind == Kind::datetime || type.kind == Kind::timedelta;
}

[[noreturn]] void fail_type(const DataType& type) {
  fail(ErrorCode::unsupported, "the data type {} is not supported", type.name);
}

NumberType number_type(const StoredType& stored, const Stage& stage) {
  const DataType& type = stored.type;
  // Between v3 codecs an array is values, and only `bytes` gives them a byte order.
  const bool big_endian = stage.serialized && !stored.big_endian.empty();
  if (type.kind == Kind::complex) return {Kind::floating, type.size / 2, big_endian};
  if (is_time(type)) return {Kind::signed_integer, type.size, big_endian};
  if (!type.numeric() || is_small(type.kind)) fail_type(type);
  return {type.kind, type.size, big_endian};
}

double float_limit(NumberType type) {
  if (type.size == 8) return std::numeric_limits<double>::infinity();
  if (type.size == 4) return 0x1.ffffffp127;
  return type.kind == Kind::bfloat16 ? 0x1.ffp127 : 0x1.ffep15;
}

}  // namespace

FilterTypes parse_filter_types(const Json& configuration, std::string_view decoded_key,
                               std::string_view encoded_key, Stage& stage) {
  const StoredType decoded = configuration[decoded_key].is_null() && !stage.serialized
                                 ? StoredType{stage.data_type}
                                 : parse_dtype(configuration.required(decoded_key));
  const Json& encoded_json = configuration[encoded_key];
  const StoredType encoded = encoded_json.is_null() ? decoded : parse_dtype(encoded_json);
  if (!stage.serialized &&
      (decoded.type.size != stage.data_type.size || stage.data_type.variable_length())) {
    fail(ErrorCode::metadata, "\"{}\" is {}, but the codec is given {}", decoded_key,
         decoded.type.name, stage.data_type.name);
  }
  const bool complex = decoded.type.kind == Kind::complex;
  const bool changes_unit = is_time(decoded.type) && is_time(encoded.type) &&
                            decoded.type.descriptor != encoded.type.descriptor;
  if (complex != (encoded.type.kind == Kind::complex) || changes_unit) {
    fail(ErrorCode::unsupported, "converting {} to {} is not supported", encoded.type.descriptor,
         decoded.type.descriptor);
  }
  stage.data_type = encoded.type;
  if (stage.v2_big_endian) stage.v2_big_endian = encoded.big_endian;
  return {.decoded = number_type(decoded, stage),
          .encoded = number_type(encoded, stage),
          .parts = complex ? 2U : 1U};
}

NumberType real_number_type(const DataType& type) {
  if (is_small(type.kind)) fail_type(type);
  if (!type.numeric() || type.kind == Kind::boolean || type.kind == Kind::complex) {
    fail(ErrorCode::metadata, "it takes integers and floats, not {}", type.name);
  }
  return {.kind = type.kind, .size = type.size};
}

void allow_only(const Json& configuration, std::initializer_list<std::string_view> keys) {
  for (const std::string& key : configuration.keys()) {
    if (std::ranges::find(keys, key) == keys.end()) {
      fail(ErrorCode::unsupported, "the setting {} is unknown", quote(key));
    }
  }
}

FilterSteps unscale_steps(const FilterTypes& types, Number precision, double scale, double offset) {
  FilterSteps steps;
  append_cast(steps, types.encoded.number(), Number::f64);
  steps.push_back({.op = FilterOp::unscale,
                   .from = Number::f64,
                   .to = Number::f64,
                   .precision = precision,
                   .a = std::bit_cast<std::uint64_t>(scale),
                   .b = std::bit_cast<std::uint64_t>(offset)});
  append_cast(steps, Number::f64, types.decoded.number());
  return in_byte_orders(types.encoded, steps, types.decoded);
}

FilterStep scale_step(Number precision, double scale, double offset) {
  return {.op = FilterOp::scale,
          .from = Number::f64,
          .to = Number::f64,
          .precision = precision,
          .a = std::bit_cast<std::uint64_t>(scale),
          .b = std::bit_cast<std::uint64_t>(offset)};
}

void Misfits::add(long double value, long double result, NumberType type) {
  if (first_) return;
  first_.emplace(ErrorCode::invalid_argument,
                 formatted("{} cannot store {}: {} is out of the range of {}", codec_,
                           static_cast<double>(value), static_cast<double>(result),
                           numeric_type(type.kind, type.size).name));
}

NumberRange::NumberRange(NumberType type) : type_(type) {
  if (type.floating()) {
    above_ = float_limit(type);
    least_ = -std::nextafter(above_, 0.0);
  } else if (type.kind != Kind::boolean) {
    least_ = static_cast<double>(type.least());
    above_ = static_cast<double>(type.most()) + 1;
  }
}

ByteCount NumberFilter::encoded_size(ByteCount decoded, ShapeView) const {
  decoded.most /= types_.decoded.size;
  return decoded.times(types_.encoded.size);
}

ConstBytes NumberFilter::decode(ConstBytes encoded, Output& out) const {
  if (encoded.size() % types_.encoded.size != 0) {
    fail_corrupt("the {} data has {} bytes, which is not a multiple of {}", name_, encoded.size(),
                 types_.encoded.size);
  }
  const Bytes decoded = out.take(encoded.size() / types_.encoded.size * types_.decoded.size, name_);
  decode_numbers(encoded, decoded);
  return decoded;
}

Encoded NumberFilter::encode(ConstBytes decoded, ShapeView shape) const {
  if (decoded.size() % (types_.decoded.size * types_.parts) != 0) {
    fail(ErrorCode::metadata, "{} is given {} bytes, which is not a multiple of {}", name_,
         decoded.size(), types_.decoded.size * types_.parts);
  }
  Encoded encoded = Encoded::allocate(encoded_size({decoded.size()}, shape).most);
  Misfits misfits(name_);
  encode_numbers(decoded, encoded.room(), misfits);
  encoded.misfit = misfits.first();
  return encoded;
}

std::optional<FilterSteps> NumberFilter::encode_steps(std::uint64_t size) const {
  const auto steps = number_steps();
  if (!steps || size % (types_.decoded.size * types_.parts) != 0) return std::nullopt;
  return in_byte_orders(types_.decoded, *steps, types_.encoded);
}

std::vector<std::uint8_t> NumberFilter::encode_fill(ConstBytes fill_value) const {
  std::vector<std::uint8_t> encoded(types_.encoded.size * types_.parts);
  cast_numbers(types_.decoded, fill_value, types_.encoded, encoded);
  return encoded;
}

void complete_number_filter(NewCodec& codec) {
  codec.fall_back("dtype", codec.takes);
  const Json& astype = codec.configuration["astype"];
  codec.gives = astype.is_null() ? codec.configuration["dtype"] : astype;
}

}  // namespace zj
