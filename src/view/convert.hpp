// The arithmetic of converted views. Both backends compile this one source, which uses
// only exactly rounded operations and gives every NaN the same payload, so they agree bit for bit.
#pragma once

#include <cmath>
#include <cstdint>

#include "codec/number.hpp"
#include "view/small_casts.hpp"

namespace zj {

struct Scale {
  double mean;
  double deviation;
};

enum class Operation : std::uint8_t {
  cast,
  /// (x - scale.mean) / scale.deviation, and then `value` in place of NaN if `replaces_nan`.
  normalize,
  /// x * scale.deviation + scale.mean, rounded twice.
  rescale,
  /// NaN in place of `value`.
  mask,
  /// A cast from or to a small kind.
  small_cast,
};

/// For all but the casts, `from` and `to` are both f32 or both f64.
struct Step {
  Operation operation;
  Number from;
  Number to;
  /// Whether the element's channel picks its scale. At most one step of a conversion does.
  bool by_channel;
  bool replaces_nan;
  /// For a write's cast: whether some values do not fit `to`, so that each must be checked.
  bool checked;
  Scale scale;
  double value;
};

namespace convert {

template <class Float>
ZJ_HOST_DEVICE std::uint64_t compute(const Step& step, Scale scale, Float x) {
  const auto mean = static_cast<Float>(scale.mean);
  const auto deviation = static_cast<Float>(scale.deviation);
  const auto value = static_cast<Float>(step.value);
  if (step.operation == Operation::mask) return bits_of(x == value ? Float{NAN} : x);
  if (step.operation == Operation::rescale) return bits_of((x * deviation) + mean);
  x = (x - mean) / deviation;
  // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
  return bits_of(step.replaces_nan && x != x ? value : x);
}

/// `channel` points to the element's scale, and is read only if the step is `by_channel`.
ZJ_HOST_DEVICE inline std::uint64_t apply(const Step& step, const Scale* channel,
                                          std::uint64_t bits) {
  if (step.operation == Operation::cast)
    return narrow(widest(step.from), step.to, widen(step.from, bits));
  if (step.operation == Operation::small_cast)
    return small::narrow(small::widest(step.from), step.to, small::widen(step.from, bits));
  const Scale scale = step.by_channel ? *channel : step.scale;
  return step.to == Number::f32 ? compute(step, scale, as_float(bits))
                                : compute(step, scale, bits_as<double>(bits));
}

}  // namespace convert
}  // namespace zj
