// numcodecs' `delta`: the first value, then differences.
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
  using NumberFilter::NumberFilter;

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
};

}  // namespace

std::unique_ptr<Codec> make_delta(const Json& configuration, Stage& stage) {
  return std::make_unique<Delta>("delta",
                                 parse_filter_types(configuration, "dtype", "astype", stage));
}

}  // namespace zj
