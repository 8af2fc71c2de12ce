// The arithmetic of converted views. Both backends compile this one source, which uses
// only exactly rounded operations and gives every NaN the same payload, so they agree bit for bit.
#pragma once

#include <cmath>
#include <cstdint>

#include "codec/number.hpp"
#include "view/small_casts.hpp"

namespace zj {

/// How a step finds an element's own operand in a table.
///
/// Each element has a *channel*, which changes evenly from one position to the next as an address
/// does. It holds the element's index into each table of its conversion, in bits of their own, so
/// planning follows one number however many tables there are.
struct Lookup {
  /// The table's address, or 0 for none.
  std::uint64_t table;
  std::uint8_t shift;
  std::uint8_t bits;

  template <class T>
  [[nodiscard]] ZJ_HOST_DEVICE T at(std::int64_t channel) const {
    const std::uint64_t index = static_cast<std::uint64_t>(channel) >> shift;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const T*>(table)[index & ((std::uint64_t{1} << bits) - 1)];
  }
};

/// How many bits of a channel may be used, since sums of its terms must not overflow.
inline constexpr std::uint32_t kMostChannelBits = 60;

/// A number that is the same for all elements, unless it is looked up.
struct Operand {
  double value;
  Lookup lookup;

  template <class Float>
  [[nodiscard]] ZJ_HOST_DEVICE Float at(std::int64_t channel) const {
    return lookup.table != 0 ? lookup.at<Float>(channel) : static_cast<Float>(value);
  }
};

enum class Operation : std::uint8_t {
  cast,
  /// (x - a) / b, and then `element` in place of NaN if `replaces_nan`.
  normalize,
  /// x * b + a, rounded twice.
  rescale,
  /// NaN in place of a.
  mask,
  /// A cast from or to a small kind.
  small_cast,

  // The rest choose between x and `element`.

  /// `element` in place of a smaller x, and of a greater one.
  at_least,
  at_most,
  /// `element` where the byte that a looks up is 0.
  where,
};

ZJ_HOST_DEVICE constexpr bool chooses(Operation operation) {
  return operation >= Operation::at_least;
}

/// For arithmetic, `from` and `to` are both f32 or both f64, and so are the tables.
struct Step {
  Operation operation;
  Number from;
  Number to;
  bool replaces_nan;
  /// For a write's cast: whether some values do not fit `to`, so that each must be checked.
  bool checked;
  Operand a;
  Operand b;
  /// A value of type `to`.
  std::uint64_t element;
};

namespace convert {

template <class Float>
ZJ_HOST_DEVICE std::uint64_t compute(const Step& step, std::int64_t channel, Float x) {
  const auto a = step.a.at<Float>(channel);
  if (step.operation == Operation::mask) return bits_of(x == a ? Float{NAN} : x);
  const auto b = step.b.at<Float>(channel);
  if (step.operation == Operation::rescale) return bits_of((x * b) + a);
  x = (x - a) / b;
  // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
  return step.replaces_nan && x != x ? step.element : bits_of(x);
}

/// For a step that does not choose.
ZJ_HOST_DEVICE inline std::uint64_t apply(const Step& step, std::int64_t channel,
                                          std::uint64_t bits) {
  if (step.operation == Operation::cast)
    return narrow(widest(step.from), step.to, widen(step.from, bits));
  if (step.operation == Operation::small_cast)
    return small::narrow(small::widest(step.from), step.to, small::widen(step.from, bits));
  return step.to == Number::f32 ? compute(step, channel, as_float(bits))
                                : compute(step, channel, bits_as<double>(bits));
}

ZJ_HOST_DEVICE inline bool is_less(Number type, std::uint64_t a, std::uint64_t b) {
  if (type == Number::f32) return as_float(a) < as_float(b);
  a = small::widen(type, a);
  b = small::widen(type, b);
  const Number wide = small::widest(type);
  if (wide == Number::f64) return bits_as<double>(a) < bits_as<double>(b);
  return wide == Number::u64 ? a < b : static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b);
}

/// For a step that chooses.
ZJ_HOST_DEVICE inline std::uint64_t choose(const Step& step, std::int64_t channel,
                                           std::uint64_t bits) {
  if (step.operation == Operation::where) {
    return step.a.lookup.at<std::uint8_t>(channel) != 0 ? bits : step.element;
  }
  const bool at_least = step.operation == Operation::at_least;
  return is_less(step.to, at_least ? bits : step.element, at_least ? step.element : bits)
             ? step.element
             : bits;
}

}  // namespace convert
}  // namespace zj
