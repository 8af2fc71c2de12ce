#include "view/conversion.hpp"

#include <limits>
#include <utility>

#include "base/error.hpp"
#include "codec/filter_steps.hpp"
#include "view/reindex.hpp"

namespace zj {
namespace {

/// As `number_of`, with the small kinds.
std::optional<Number> convertible(Kind kind, std::size_t size) {
  return is_small(kind) && size == 1 ? static_cast<Number>(kind) : number_of(kind, size);
}

DataType converted_type(Number type) {
  return is_small(type) ? numeric_type(static_cast<Kind>(type), 1) : type_of(type);
}

Step cast_step(Number from, Number to) {
  const bool is_common = !is_small(from) && !is_small(to);
  return {.operation = is_common ? Operation::cast : Operation::small_cast, .from = from, .to = to};
}

/// The values of `from` that are least and greatest, and finite, decide.
bool always_fits(Number from, Number to) {
  if (is_small(from) || is_small(to)) return false;
  const Number wide = convert::widest(from);
  const auto fits = [&](std::uint64_t bits) {
    return convert::fits(wide, to, convert::widen(from, bits));
  };
  if (wide == Number::u64) return fits(~std::uint64_t{0});
  const std::uint64_t sign = std::uint64_t{1} << ((8 * type_of(from).size) - 1);
  if (wide == Number::i64) return fits(sign) && fits(sign - 1);
  const std::uint64_t infinity =
      convert::narrow(wide, from, convert::bits_of(std::numeric_limits<double>::infinity()));
  return fits(infinity) && fits(infinity - 1);
}

Number number_of(const View& view) {
  if (const auto number = convertible(view.data_type.kind, view.data_type.size)) return *number;
  fail(ErrorCode::unsupported, "only bool, integers and floats can be converted, not {}",
       view.data_type.name);
}

Number float_of(const View& view, const char* what) {
  const Number type = number_of(view);
  if (type != Number::f32 && type != Number::f64) {
    fail(ErrorCode::invalid_argument, "only float32 and float64 can be {}; convert {} first", what,
         view.data_type.name);
  }
  return type;
}

void append_step(View& view, const Step& step,
                 std::shared_ptr<const std::vector<Scale>> scales = nullptr, int axis = 0) {
  view.data_type = converted_type(step.to);
  const auto size = static_cast<std::uint32_t>(view.data_type.size);
  view.parts.convert({.steps = {step}, .scales = std::move(scales), .size = size}, axis);
}

}  // namespace

View astype(View view, Kind kind, std::size_t size) {
  if (view.data_type.numeric() && kind == view.data_type.kind && size == view.data_type.size) {
    return view;
  }
  const Number from = number_of(view);
  const auto to = convertible(kind, size);
  if (!to) fail(ErrorCode::unsupported, "a view converts only to bool, an integer or a float");
  append_step(view, cast_step(from, *to));
  return view;
}

Conversion cast_to(const DataType& to, Kind kind, std::size_t size) {
  if (kind == to.kind && size == to.size) return {};
  const auto source = convertible(kind, size);
  const auto target = convertible(to.kind, to.size);
  if (!source || !target) {
    fail(ErrorCode::unsupported,
         "the values cannot be cast to {}: only bool, integers and floats convert", to.name);
  }
  Step step = cast_step(*source, *target);
  step.checked = !always_fits(*source, *target);
  return {.steps = {step}, .size = static_cast<std::uint32_t>(to.size)};
}

void cast_element(Kind from_kind, ConstBytes from, Kind to_kind, Bytes to) {
  const auto source = convertible(from_kind, from.size());
  const auto target = convertible(to_kind, to.size());
  if (!source || !target) fail(ErrorCode::unsupported, "only bool, integers and floats convert");
  const Step step = cast_step(*source, *target);
  const auto bits = load_le<std::uint64_t>(from.data(), from.size());
  const std::uint64_t wide = small::widen(*source, bits);
  if (!small::fits(small::widest(*source), *target, wide)) fail_misfit(step, wide);
  store_le(to.data(), convert::apply(step, nullptr, bits), to.size());
}

void fail_misfit(const Step& cast, std::uint64_t wide) {
  const Number spelled = is_small(cast.from) ? small::widest(cast.from) : cast.from;
  fail(ErrorCode::invalid_argument,
       "{} cannot hold the {} value {}; to store it changed, convert it first with astype",
       converted_type(cast.to).name, converted_type(cast.from).name, spell(spelled, wide));
}

View mask(View view, std::span<const double> values) {
  const Number type = float_of(view, "masked");
  for (const double value : values) {
    append_step(view, {.operation = Operation::mask, .from = type, .to = type, .value = value});
  }
  return view;
}

View rescale(View view, double scale, double offset) {
  const Number type = float_of(view, "rescaled");
  append_step(view, {.operation = Operation::rescale,
                     .from = type,
                     .to = type,
                     .scale = {.mean = offset, .deviation = scale}});
  return view;
}

View normalize(View view, std::span<const Scale> scales, int axis, std::optional<double> nan) {
  if (number_of(view) != Number::f64) view = astype(std::move(view), Kind::floating, 4);
  const Number type = number_of(view);
  Step step{.operation = Operation::normalize,
            .from = type,
            .to = type,
            .replaces_nan = nan.has_value(),
            .value = nan.value_or(0)};
  if (scales.size() == 1) {
    step.scale = scales.front();
    append_step(view, step);
    return view;
  }
  const std::size_t at = wrap_axis(axis, view.shape.size());
  if (std::cmp_not_equal(scales.size(), view.shape[at])) {
    fail(ErrorCode::invalid_argument, "{} means and deviations for axis {} of length {}",
         scales.size(), axis, view.shape[at]);
  }
  if (scales.empty()) return view;
  // An element has one channel, so a second such step treats each index as a view of its own.
  if (view.parts.has_channels()) {
    std::vector<View> channels;
    channels.reserve(scales.size());
    for (std::int64_t i = 0; i < view.shape[at]; ++i) {
      channels.push_back(
          normalize(reindex(view, at, {.start = i}), scales.subspan(i, 1), axis, nan));
    }
    return concat(channels, axis);
  }
  step.by_channel = true;
  append_step(view, step, std::make_shared<const std::vector<Scale>>(scales.begin(), scales.end()),
              static_cast<int>(at));
  return view;
}

}  // namespace zj
