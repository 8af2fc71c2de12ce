#include "read/host/convert.hpp"

#include <array>
#include <utility>

#include "view/conversion.hpp"

namespace zj {
namespace {

// A loop for each type, so that the choice among types is made once for a run of values.
using Loop = void (*)(std::span<std::uint64_t>);
constexpr auto kTypes = std::make_index_sequence<static_cast<std::size_t>(Number::boolean) + 1>();

template <std::size_t... kFrom>
constexpr std::array<Loop, sizeof...(kFrom)> widening(std::index_sequence<kFrom...> /*types*/) {
  return {[](std::span<std::uint64_t> values) {
    for (auto& value : values) value = convert::widen(Number{kFrom}, value);
  }...};
}

template <Number kWide, std::size_t... kTo>
constexpr std::array<Loop, sizeof...(kTo)> narrowing(std::index_sequence<kTo...> /*types*/) {
  return {[](std::span<std::uint64_t> values) {
    for (auto& value : values) value = convert::narrow(kWide, Number{kTo}, value);
  }...};
}

/// Gives a value that does not fit, or else 0.
using Search = std::uint64_t (*)(std::span<const std::uint64_t>);

template <Number kWide, std::size_t... kTo>
constexpr std::array<Search, sizeof...(kTo)> searching(std::index_sequence<kTo...> /*types*/) {
  return {[](std::span<const std::uint64_t> values) -> std::uint64_t {
    for (const auto value : values) {
      if (!convert::fits(kWide, Number{kTo}, value)) return value;
    }
    return 0;
  }...};
}

void cast(const Step& step, std::span<std::uint64_t> values) {
  static constexpr auto kWiden = widening(kTypes);
  static constexpr std::array kSearch{searching<Number::i64>(kTypes),
                                      searching<Number::u64>(kTypes),
                                      searching<Number::f64>(kTypes)};
  static constexpr std::array kNarrow{narrowing<Number::i64>(kTypes),
                                      narrowing<Number::u64>(kTypes),
                                      narrowing<Number::f64>(kTypes)};
  const Number wide = convert::widest(step.from);
  const std::size_t by_wide = wide == Number::i64 ? 0 : wide == Number::u64 ? 1 : 2;
  const auto to = static_cast<std::size_t>(step.to);
  kWiden.at(static_cast<std::size_t>(step.from))(values);
  const std::uint64_t misfit = step.checked ? kSearch.at(by_wide).at(to)(values) : 0;
  if (misfit != 0) fail_misfit(step, misfit);
  kNarrow.at(by_wide).at(to)(values);
}

}  // namespace

void convert_on_host(const Conversion& conversion, std::span<std::uint64_t> values,
                     const std::int64_t* channels) {
  const Scale* scales = conversion.scales ? conversion.scales->data() : nullptr;
  for (const Step step : conversion.steps) {
    if (step.operation == Operation::cast) {
      cast(step, values);
      continue;
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = convert::apply(step, scales + channels[i], values[i]);
    }
  }
}

}  // namespace zj
