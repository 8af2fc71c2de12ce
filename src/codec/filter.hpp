// What the codecs that turn each number into another have in common.
#pragma once

#include <optional>
#include <string_view>

#include "codec/codec.hpp"
#include "codec/numbers.hpp"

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

/// The one number of `type` that pads a chunk at `stage`, where that is known.
std::optional<long double> padding_number(const Stage& stage, NumberType type);

/// Refuses the numbers that an integer type cannot hold, of which NumPy would silently make others.
/// Chunks are padded with the fill value whether or not it fits, so that one is let through.
class IntegerRange {
 public:
  IntegerRange(std::string_view codec, NumberType type, std::optional<long double> padding);

  /// `result` is what the filter makes of `value`. Returns the number to store.
  template <class Wide>
  [[nodiscard]] Wide check(Wide value, Wide result) const {
    return !limited_ || (result >= least_ && result < above_)
               ? result
               : static_cast<Wide>(outside(value, result));
  }

 private:
  [[nodiscard]] long double outside(long double value, long double result) const;

  std::string_view codec_;
  NumberType type_;
  std::optional<long double> padding_;
  bool limited_;
  /// Zero or powers of two, so both are exact.
  double least_;
  double above_;
};

class NumberFilter : public Codec {
 public:
  NumberFilter(std::string_view name, FilterTypes types) : name_(name), types_(types) {}

  [[nodiscard]] ByteCount encoded_size(ByteCount decoded, ShapeView shape) const final;
  ConstBytes decode(ConstBytes encoded, Output& out) const final;
  [[nodiscard]] Encoded encode(ConstBytes decoded, ShapeView shape) const final;
  /// zarr-python only casts the fill value for numcodecs' filters.
  [[nodiscard]] std::vector<std::uint8_t> encode_fill(ConstBytes fill_value) const override;

 protected:
  [[nodiscard]] const FilterTypes& types() const { return types_; }

 private:
  /// The two spans hold the same count of numbers.
  virtual void decode_numbers(ConstBytes encoded, Bytes decoded) const = 0;
  virtual void encode_numbers(ConstBytes decoded, Bytes encoded) const = 0;

  std::string_view name_;
  FilterTypes types_;
};

}  // namespace zj
