// Lists of filter steps: how a filter builds one, and how the host runs it.
#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "base/types.hpp"
#include "codec/filter_step.hpp"
#include "format/data_type.hpp"

namespace zj {

[[nodiscard]] std::optional<Number> number_of(Kind kind, std::size_t size);
[[nodiscard]] DataType type_of(Number number);
/// For messages. `wide` is a value of `type`, as `convert::widen` gives it.
[[nodiscard]] std::string spell(Number type, std::uint64_t wide);

template <Number kType>
using WordOf =
    std::tuple_element_t<std::countr_zero(number_size(kType)),
                         std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>>;

/// These take packed numbers at any alignment, and loops over them vectorise. An integer is loaded
/// as its wide type.
template <Number kType>
std::uint64_t load_number(const std::uint8_t* numbers, std::size_t index) {
  WordOf<kType> word = 0;
  std::memcpy(&word, numbers + (index * sizeof word), sizeof word);
  if constexpr (kType <= Number::i64) return static_cast<std::make_signed_t<WordOf<kType>>>(word);
  return word;
}
template <Number kType>
void store_number(std::uint8_t* numbers, std::size_t index, std::uint64_t bits) {
  const auto word = static_cast<WordOf<kType>>(bits);
  std::memcpy(numbers + (index * sizeof word), &word, sizeof word);
}

using FilterSteps = std::vector<FilterStep>;

/// Two reversals in a row cancel.
void append_step(FilterSteps& steps, const FilterStep& step);
void append_reversal(FilterSteps& steps, std::size_t size);
/// As NumPy's `astype`.
void append_cast(FilterSteps& steps, Number from, Number to);
/// These two only encode. The first doubts a value that the cast would do more to than round or
/// truncate. The second runs `checks` on a copy of a number, which must keep the bits `kept`.
void append_checked_cast(FilterSteps& steps, Number from, Number to);
void append_checks(FilterSteps& steps, Number type, const FilterSteps& checks,
                   std::uint64_t kept = 0);

/// These throw `code` for a value that a step refuses. The first takes element-wise steps. The
/// second takes at least one step, at most one `accumulate`, and packed numbers at any alignment.
void run_filters(std::span<const FilterStep> steps, std::span<std::uint64_t> values,
                 ErrorCode code = ErrorCode::corrupt_chunk);
void run_filters(std::span<const FilterStep> steps, ConstBytes in, std::uint8_t* out,
                 ErrorCode code = ErrorCode::corrupt_chunk);

/// Throws if `filter::run` has refused a value.
void check_refused(std::span<const FilterStep> steps, RefusedValue refused,
                   ErrorCode code = ErrorCode::corrupt_chunk);

}  // namespace zj
