#include "codec/filter_steps.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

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

/// `add(sum, i)` adds number `i` of `count`.
template <class Word, class Add>
void sum_rows(const FilterStep& step, std::size_t count, std::uint8_t* out, Word start, Add add) {
  const std::size_t row = step.a != 0 ? step.a : count;
  const std::size_t stride = step.b;
  for (std::size_t first = 0; first < count; first += row) {
    const std::size_t end = std::min(first + row, count);
    for (std::size_t lane = first; lane < first + stride; ++lane) {
      Word sum = start;
      for (std::size_t i = lane; i < end; i += stride) {
        sum = static_cast<Word>(add(sum, i));
        std::memcpy(out + (i * sizeof sum), &sum, sizeof sum);
      }
    }
  }
}

/// `in` has numbers of `kFrom`, which is the step's own type unless both are integers.
template <Number kFrom>
void accumulate_numbers(const FilterStep& step, ConstBytes in, std::uint8_t* out) {
  const std::size_t count = in.size() / number_size(kFrom);
  const auto load = [from = in.data()](std::size_t i) { return load_number<kFrom>(from, i); };
  // Adding to -0 keeps the first value whatever its sign.
  if constexpr (kFrom == Number::f32 || kFrom == Number::f64) {
    using Float = std::conditional_t<kFrom == Number::f32, float, double>;
    sum_rows<Float>(step, count, out, -0.0F, [load](Float sum, std::size_t i) {
      return sum + std::bit_cast<Float>(static_cast<WordOf<kFrom>>(load(i)));
    });
  } else if constexpr (is_float(kFrom)) {
    sum_rows<WordOf<kFrom>>(
        step, count, out, filter::sign_of(kFrom), [load](std::uint64_t sum, std::size_t i) {
          return filter::narrow(
              Number::f64, kFrom,
              filter::add(Number::f64, filter::widen(kFrom, sum), filter::widen(kFrom, load(i))));
        });
  } else {
    const auto add = [load](std::uint64_t sum, std::size_t i) { return sum + load(i); };
    const unsigned size = number_size(step.to);
    if (size == 1) sum_rows<std::uint8_t>(step, count, out, 0, add);
    if (size == 2) sum_rows<std::uint16_t>(step, count, out, 0, add);
    if (size == 4) sum_rows<std::uint32_t>(step, count, out, 0, add);
    if (size == 8) sum_rows<std::uint64_t>(step, count, out, 0, add);
  }
}

bool casts_integers(const FilterStep& step) {
  return (step.op == FilterOp::widen || step.op == FilterOp::narrow) && step.from <= Number::u64 &&
         step.to <= Number::u64;
}

void run_element_wise(std::span<const FilterStep> steps, ConstBytes in, std::uint8_t* out,
                      ErrorCode code) {
  std::array<std::uint64_t, 512> block;
  const std::size_t count = in.size() / number_size(steps.front().from);
  for (std::size_t at = 0; at < count; at += block.size()) {
    const std::span values(block.data(), std::min(block.size(), count - at));
    with_number(steps.front().from, [values, at, from = in.data()](auto type) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = load_number<decltype(type)::value>(from, at + i);
      }
    });
    run_filters(steps, values, code);
    with_number(steps.back().to, [values, at, out](auto type) {
      std::uint8_t* const to = out;
      std::size_t i = at;
      for (const std::uint64_t value : values) store_number<decltype(type)::value>(to, i++, value);
    });
  }
}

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

void append_checked_cast(FilterSteps& steps, Number from, Number to) {
  const Number wide = convert::widest(from);
  if (from == to) return;
  append_cast(steps, from, wide);
  steps.push_back({.op = FilterOp::require, .from = wide, .to = to});
  append_cast(steps, wide, to);
}

void append_checks(FilterSteps& steps, Number type, const FilterSteps& checks, std::uint64_t kept) {
  steps.push_back({.op = FilterOp::save, .from = type, .to = type});
  steps.insert(steps.end(), checks.begin(), checks.end());
  steps.push_back({.op = FilterOp::restore, .from = type, .to = type, .a = kept});
}

void run_filters(std::span<const FilterStep> steps, std::span<std::uint64_t> values,
                 ErrorCode code) {
  check_refused(steps, filter::run(steps.data(), steps.size(), values), code);
}

void run_filters(std::span<const FilterStep> steps, ConstBytes in, std::uint8_t* out,
                 ErrorCode code) {
  const auto scan = std::ranges::find(steps, FilterOp::accumulate, &FilterStep::op);
  if (scan == steps.end()) {
    run_element_wise(steps, in, out, code);
    return;
  }
  const std::size_t size = in.size() / number_size(steps.front().from) * number_size(scan->to);
  std::unique_ptr<std::uint8_t[]> scratch;
  if (number_size(scan->to) != number_size(steps.back().to)) {
    scratch = std::make_unique_for_overwrite<std::uint8_t[]>(size);
  }
  const Bytes sums(scratch ? scratch.get() : out, size);
  Number from = steps.front().from;
  // The sums cast integers as they load them.
  if (!std::all_of(steps.begin(), scan, casts_integers)) {
    run_element_wise({steps.begin(), scan}, in, sums.data(), code);
    in = sums;
    from = scan->from;
  }
  with_number(
      from, [&](auto type) { accumulate_numbers<decltype(type)::value>(*scan, in, sums.data()); });
  if (scan + 1 != steps.end()) run_element_wise({scan + 1, steps.end()}, sums, out, code);
}

void check_refused(std::span<const FilterStep> steps, RefusedValue refused, ErrorCode code) {
  if (refused.step == 0) return;
  const FilterStep& step = steps[refused.step - 1];
  fail(code, "{}: {} {} {}", step.codec, spell(step.from, refused.value), step.fault,
       type_of(step.to).name);
}

}  // namespace zj
