#include "read/host/convert.hpp"

#include "view/conversion.hpp"

namespace zj {
namespace {

void cast(const Step& step, std::span<std::uint64_t> values) {
  with_number(step.from, [=](auto from) {
    for (auto& value : values) value = convert::widen(from, value);
  });
  with_wide_and_number(convert::widest(step.from), step.to, [=](auto wide, auto to) {
    for (const auto value : values.first(step.checked ? values.size() : 0)) {
      if (!convert::fits(wide, to, value)) fail_misfit(step, value);
    }
    for (auto& value : values) value = convert::narrow(wide, to, value);
  });
}

void cast_small(const Step& step, std::span<std::uint64_t> values) {
  const Number wide = small::widest(step.from);
  for (auto& value : values) value = small::widen(step.from, value);
  for (const auto value : values.first(step.checked ? values.size() : 0)) {
    if (!small::fits(wide, step.to, value)) fail_misfit(step, value);
  }
  for (auto& value : values) value = small::narrow(wide, step.to, value);
}

}  // namespace

void convert_on_host(const Conversion& conversion, std::span<std::uint64_t> values,
                     const std::int64_t* channels) {
  for (const Step step : conversion.steps) {
    if (step.operation == Operation::cast || step.operation == Operation::small_cast) {
      (step.operation == Operation::cast ? cast : cast_small)(step, values);
    } else if (chooses(step.operation)) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = convert::choose(step, channels[i], values[i]);
      }
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = convert::apply(step, channels[i], values[i]);
      }
    }
  }
}

}  // namespace zj
