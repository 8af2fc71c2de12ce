// numcodecs' `delta`: the first value, then differences.
#include "base/error.hpp"
#include "codec/array_to_array/filter.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

// The size of the float that NumPy promotes a type to.
std::size_t float_size(NumberType type) {
  return type.floating() ? type.size : std::min<std::size_t>(2 * type.size, 8);
}

// NumPy accumulates in the common type of the two, and rounds after every addition. Integers wrap,
// so the decoded type serves as well as any wider one, unless it is bool.
NumberType sum_type(const FilterTypes& types) {
  const NumberType from = types.encoded;
  const NumberType to = types.decoded;
  if (!from.floating() && to.kind == Kind::boolean) {
    return {.kind = Kind::unsigned_integer, .size = from.kind == Kind::boolean ? 8 : from.size};
  }
  if (!from.floating() && !to.floating()) return {.kind = to.kind, .size = to.size};
  return {.kind = to.floating() && from.kind == to.kind ? to.kind : Kind::floating,
          .size = std::max(float_size(from), float_size(to))};
}

FilterSteps delta_steps(const FilterTypes& types) {
  const Number sum = sum_type(types).number();
  FilterSteps steps;
  append_cast(steps, types.encoded.number(), sum);
  steps.push_back({.op = FilterOp::accumulate, .from = sum, .to = sum, .b = types.parts});
  append_cast(steps, sum, types.decoded.number());
  return in_byte_orders(types.encoded, steps, types.decoded);
}

class Delta final : public NumberFilter {
 public:
  Delta(const FilterTypes& types, const Stage& stage)
      : NumberFilter("delta", types, delta_steps(types)), padding_(stage.padding) {}

 private:
  // NumPy subtracts in the decoded type, and then casts.
  void encode_numbers(ConstBytes decoded, Bytes encoded, Misfits& misfits) const override {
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
    if (!scratch.empty()) cast_numbers(from, steps, to, encoded);
    if (from.floating()) {
      check_floats(decoded, steps, encoded, misfits);
    } else if (!scratch.empty()) {
      decode_numbers(encoded, scratch);
      for (std::size_t at = 0; at < decoded.size(); at += from.size) {
        const ConstBytes value = decoded.subspan(at, from.size);
        if (!std::ranges::equal(value, steps.subspan(at, from.size))) refuse(value, misfits);
      }
    }
  }

  std::optional<FilterSteps> number_steps() const override {
    const Number from = types().decoded.number();
    const Number to = types().encoded.number();
    // Whether these decode to what they were depends on all the sums before them.
    if (!is_float(from) && (from > Number::u64 || to > Number::u64)) return std::nullopt;
    FilterSteps steps{{.op = FilterOp::difference, .from = from, .to = from, .b = types().parts}};
    if (from != to && !is_float(to)) {
      FilterSteps restoring;
      append_cast(restoring, from, to);
      append_cast(restoring, to, from);
      const std::uint64_t sign = filter::sign_of(from);  // which a float's zero may lose
      append_checks(steps, from, restoring, (sign - 1) | (is_float(from) ? 0 : sign));
    }
    (is_float(from) ? append_checked_cast : append_cast)(steps, from, to);
    return steps;
  }

  // Floats come back rounded, or truncated from an integer type. Those that follow a difference
  // which is out of range or not finite do not come back, and truncations add up.
  void check_floats(ConstBytes decoded, ConstBytes steps, ConstBytes encoded,
                    Misfits& misfits) const {
    const NumberType type = types().decoded;
    const bool truncates = !types().encoded.floating();
    const NumberRange stored(types().encoded);
    const Encoded restored = Encoded::allocate(decoded.size());
    std::size_t sound = 0;
    bool doubtful = false;
    transform<double>(type, steps, type, restored.room(), [&](double step) {
      doubtful |= !std::isfinite(step) || !stored.holds(step, step) ||
                  (truncates && step != std::trunc(step));
      sound += doubtful ? 0 : type.size;
      return step;
    });
    if (!doubtful) return;
    decode_numbers(encoded, restored.room());
    for (std::size_t at = sound; at < decoded.size(); at += type.size) {
      const ConstBytes value = decoded.subspan(at, type.size);
      const auto given = load_one<double>(type, value);
      const auto back = load_one<double>(type, restored.bytes.subspan(at));
      const bool kept = given == back || (std::isnan(given) && std::isnan(back)) ||
                        (truncates && std::abs(given - back) < 1);
      if (!kept) refuse(value, misfits);
    }
  }

  // A difference that does not fit changes the values after it, so padding can be at fault for a
  // value that would fit without it. Such a value is refused here.
  void refuse(ConstBytes value, Misfits& misfits) const {
    const NumberType to = types().encoded;
    const bool pads = std::ranges::equal(value, padding_);
    if (pads && misfits.first()) return;
    const Error error(ErrorCode::invalid_argument,
                      formatted("delta cannot store {}: the differences that lead to it {} {}",
                                load_one<double>(types().decoded, value),
                                to.floating() ? "are not finite in" : "do not fit in",
                                numeric_type(to.kind, to.size).name));
    if (!pads) throw Error(error);
    misfits.add(error);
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
