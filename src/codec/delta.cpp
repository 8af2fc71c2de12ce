// numcodecs' `delta`: the first value, then differences.
#include "base/error.hpp"
#include "codec/filter.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

// The size of the float that NumPy promotes a type to.
std::size_t float_size(NumberType type) {
  return type.floating() ? type.size : std::min<std::size_t>(2 * type.size, 8);
}

class Delta final : public NumberFilter {
 public:
  Delta(const FilterTypes& types, const Stage& stage)
      : NumberFilter("delta", types), padding_(stage.padding) {}

 private:
  // NumPy accumulates in the common type of the two, and rounds after every addition.
  void decode_numbers(ConstBytes encoded, Bytes decoded) const override {
    const NumberType from = types().encoded;
    const NumberType to = types().decoded;
    if (!from.floating() && !to.floating()) {
      transform<std::uint64_t>(
          from, encoded, to, decoded,
          [sum = std::uint64_t{0}](std::uint64_t step) mutable { return sum += step; });
      return;
    }
    const NumberType common{
        .kind = to.floating() && from.kind == to.kind ? to.kind : Kind::floating,
        .size = std::max(float_size(from), float_size(to))};
    // Adding to -0 keeps the first value whatever its sign.
    std::array<double, 2> sums{-0.0, -0.0};
    std::size_t part = 0;
    transform<double>(from, encoded, to, decoded, [&](double step) {
      part ^= types().parts - 1;
      return sums[part] = round_to(common, sums[part] + step);
    });
  }

  // NumPy subtracts in the decoded type, and then casts.
  void encode_numbers(ConstBytes decoded, Bytes encoded) const override {
    const NumberType from = types().decoded;
    const NumberType to = types().encoded;
    std::vector<std::uint8_t> scratch(from == to && from.kind != Kind::boolean ? 0
                                                                               : decoded.size());
    const Bytes steps = scratch.empty() ? encoded : scratch;
    if (from.floating()) {
      subtract<double>(decoded, steps);
    } else {
      subtract<std::uint64_t>(decoded, steps);
    }
    if (scratch.empty()) return;
    convert(from, steps, to, encoded);
    if (from.floating()) return;

    // A difference that does not fit would change every value after it.
    decode_numbers(encoded, scratch);
    for (std::size_t at = 0; at < decoded.size(); at += from.size) {
      const ConstBytes value = decoded.subspan(at, from.size);
      if (!std::ranges::equal(value, steps.subspan(at, from.size)) &&
          !std::ranges::equal(value, padding_)) {
        fail(ErrorCode::invalid_argument,
             "delta cannot store {}: the differences that lead to it do not fit in {}",
             load_one<double>(from, value), numeric_type(to.kind, to.size).name);
      }
    }
  }

  template <class Wide>
  void subtract(ConstBytes values, Bytes steps) const {
    std::array<Wide, 2> previous{};
    std::size_t part = 0;
    transform<Wide>(types().decoded, values, types().decoded, steps, [&](Wide value) {
      part ^= types().parts - 1;
      return value - std::exchange(previous[part], value);
    });
  }

  std::vector<std::uint8_t> padding_;
};

}  // namespace

std::unique_ptr<Codec> make_delta(const Json& configuration, Stage& stage) {
  return std::make_unique<Delta>(parse_filter_types(configuration, "dtype", "astype", stage),
                                 stage);
}

}  // namespace zj
