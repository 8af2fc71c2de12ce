#include "codec/filter_steps.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace zj {
namespace {

struct NumberInfo {
  Kind kind;
  std::size_t size;
};

/// In the order of `Number`.
constexpr auto kNumbers = std::to_array<NumberInfo>({
    {Kind::signed_integer, 1},
    {Kind::signed_integer, 2},
    {Kind::signed_integer, 4},
    {Kind::signed_integer, 8},
    {Kind::unsigned_integer, 1},
    {Kind::unsigned_integer, 2},
    {Kind::unsigned_integer, 4},
    {Kind::unsigned_integer, 8},
    {Kind::floating, 2},
    {Kind::bfloat16, 2},
    {Kind::floating, 4},
    {Kind::floating, 8},
    {Kind::boolean, 1},
});

}  // namespace

std::optional<Number> number_of(Kind kind, std::size_t size) {
  const auto* found = std::ranges::find_if(
      kNumbers, [&](const NumberInfo& type) { return type.kind == kind && type.size == size; });
  if (found == kNumbers.end()) return std::nullopt;
  return static_cast<Number>(found - kNumbers.begin());
}

DataType type_of(Number number) {
  const NumberInfo& type = kNumbers.at(static_cast<std::size_t>(number));
  return numeric_type(type.kind, type.size);
}

std::string spell(Number type, std::uint64_t wide) {
  if (type <= Number::i64) return formatted("{}", static_cast<std::int64_t>(wide));
  if (!is_float(type)) return formatted("{}", wide);
  const auto real = convert::bits_as<double>(wide);
  return type == Number::f64 ? formatted("{}", real) : formatted("{}", static_cast<float>(real));
}

void append_step(FilterSteps& steps, const FilterStep& step) {
  if (step.op == FilterOp::reverse && !steps.empty() && steps.back().op == FilterOp::reverse &&
      steps.back().to == step.from) {
    steps.pop_back();
  } else {
    steps.push_back(step);
  }
}

void append_reversal(FilterSteps& steps, std::size_t size) {
  if (const auto word = number_of(Kind::unsigned_integer, size)) {
    append_step(steps, {.op = FilterOp::reverse, .from = *word, .to = *word});
  }
}

void append_cast(FilterSteps& steps, Number from, Number to) {
  const Number wide = convert::widest(from);
  if (from == to) return;
  if (from != wide) steps.push_back({.op = FilterOp::widen, .from = from, .to = wide});
  if (to != wide) steps.push_back({.op = FilterOp::narrow, .from = wide, .to = to});
}

void run_filters(std::span<const FilterStep> steps, std::span<std::uint64_t> values,
                 ErrorCode code) {
  check_refused(steps, filter::run(steps.data(), steps.size(), values), code);
}

void run_filters(std::span<const FilterStep> steps, ConstBytes in, std::uint8_t* out,
                 ErrorCode code) {
  std::array<std::uint64_t, 512> block;
  const std::uint8_t* next = in.data();
  for (std::size_t left = in.size() / number_size(steps.front().from); left > 0;) {
    const std::span values(block.data(), std::min(block.size(), left));
    with_number(steps.front().from, [&](auto type) {
      constexpr std::size_t kSize = number_size(decltype(type)::value);
      const std::uint8_t* const from = std::exchange(next, next + (values.size() * kSize));
      for (std::size_t i = 0; i < values.size(); ++i) {
        std::uint64_t value = 0;
        std::memcpy(&value, from + (i * kSize), kSize);
        block[i] = value;
      }
    });
    run_filters(steps, values, code);
    with_number(steps.back().to, [&](auto type) {
      constexpr std::size_t kSize = number_size(decltype(type)::value);
      std::uint8_t* to = std::exchange(out, out + (values.size() * kSize));
      for (const std::uint64_t value : values)
        std::memcpy(std::exchange(to, to + kSize), &value, kSize);
    });
    left -= values.size();
  }
}

void check_refused(std::span<const FilterStep> steps, RefusedValue refused, ErrorCode code) {
  if (refused.step == 0) return;
  const FilterStep& step = steps[refused.step - 1];
  fail(code, "{}: {} {} {}", step.codec, spell(step.from, refused.value), step.fault,
       type_of(step.to).name);
}

}  // namespace zj
