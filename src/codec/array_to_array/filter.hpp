// What the codecs that turn each number into another have in common.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "codec/array_to_array/numbers.hpp"
#include "codec/codec.hpp"

namespace zj {

struct FilterTypes {
  NumberType decoded;
  NumberType encoded;
  /// Numbers per element: 2 for complex types, whose parts the other members describe.
  std::size_t parts = 1;
};

/// Reads the two NumPy types of a numcodecs filter, and moves `stage` on to the encoded one. An
/// absent decoded type is the stage's; an absent encoded type is the decoded one.
FilterTypes parse_filter_types(const Json& configuration, std::string_view decoded_key,
                               std::string_view encoded_key, Stage& stage);

/// For the v3 codecs that take only integers and real floats.
NumberType real_number_type(const DataType& type);

/// Throws if `configuration` has other members. Some specifications reserve them.
void allow_only(const Json& configuration, std::initializer_list<std::string_view> keys);

/// Decodes a number to `number / scale + offset`, computed in `precision`.
FilterSteps unscale_steps(const FilterTypes& types, Number precision, double scale, double offset);

/// Encodes an f64 to `(number - offset) * scale`, computed in `precision`.
FilterStep scale_step(Number precision, double scale, double offset);

/// Notes the first number that a filter cannot store, of which NumPy would silently make another.
class Misfits {
 public:
  explicit Misfits(std::string_view codec) : codec_(codec) {}

  /// `result` is what the filter makes of `value`, and is beyond the range of `type`.
  void add(long double value, long double result, NumberType type);
  void add(const Error& error) {
    if (!first_) first_ = error;
  }
  [[nodiscard]] const std::optional<Error>& first() const { return first_; }

 private:
  std::string_view codec_;
  std::optional<Error> first_;
};

/// The numbers that a type stores with no more than rounding or truncation.
class NumberRange {
 public:
  explicit NumberRange(NumberType type);

  /// `result` is what a filter makes of `value`. A float takes what was not finite to begin with.
  template <class Wide>
  [[nodiscard]] bool holds(Wide value, Wide result) const {
    if (result >= least_ && result < above_) [[likely]] {
      return true;
    }
    if (type_.floating()) return !std::isfinite(value);
    if (type_.kind == Kind::boolean) return result == 0 || result == 1;
    return result < least_ && result - least_ > -1;
  }

  /// Returns `result`, which is stored even if it is a misfit, since it may be only padding.
  template <class Wide>
  Wide check(Wide value, Wide result, Misfits& misfits) const {
    if (!holds(value, result)) misfits.add(value, result, type_);
    return result;
  }

 private:
  NumberType type_;
  /// Every number from `least_` up to `above_` is held, and a bool has no such stretch. For a
  /// float, `above_` is the least size that rounds to infinity.
  double least_ = 0;
  double above_ = 0;
};

class NumberFilter : public Codec {
 public:
  /// `steps` decode a number, on either backend.
  NumberFilter(std::string_view name, FilterTypes types, FilterSteps steps)
      : name_(name), types_(types), steps_(std::move(steps)) {}

  [[nodiscard]] CodecRole role() const override { return {.steps = steps_}; }
  [[nodiscard]] ByteCount encoded_size(ByteCount decoded, ShapeView shape) const final;
  ConstBytes decode(ConstBytes encoded, Output& out) const final;
  [[nodiscard]] Encoded encode(ConstBytes decoded, ShapeView shape) const final;
  [[nodiscard]] std::optional<FilterSteps> encode_steps(std::uint64_t size) const final;
  /// zarr-python only casts the fill value for numcodecs' filters.
  [[nodiscard]] std::vector<std::uint8_t> encode_fill(ConstBytes fill_value) const override;

 protected:
  [[nodiscard]] const FilterTypes& types() const { return types_; }
  /// Here and in `encode_numbers`, the two spans hold the same count of numbers.
  void decode_numbers(ConstBytes encoded, Bytes decoded) const {
    run_filters(steps_, encoded, decoded.data());
  }

 private:
  virtual void encode_numbers(ConstBytes decoded, Bytes encoded, Misfits& misfits) const = 0;
  /// What a GPU does for `encode_numbers`, to a number in the machine's byte order.
  [[nodiscard]] virtual std::optional<FilterSteps> number_steps() const = 0;

  std::string_view name_;
  FilterTypes types_;
  FilterSteps steps_;
};

}  // namespace zj
