// Lists of filter steps: how a filter builds one, and how the host runs it.
#pragma once

#include <optional>
#include <span>
#include <string>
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

using FilterSteps = std::vector<FilterStep>;

/// Two reversals in a row cancel.
void append_step(FilterSteps& steps, const FilterStep& step);
void append_reversal(FilterSteps& steps, std::size_t size);
/// As NumPy's `astype`.
void append_cast(FilterSteps& steps, Number from, Number to);

/// These run element-wise steps, and throw `code` for a value that one refuses. The second takes
/// at least one step, and packed numbers at any alignment.
void run_filters(std::span<const FilterStep> steps, std::span<std::uint64_t> values,
                 ErrorCode code = ErrorCode::corrupt_chunk);
void run_filters(std::span<const FilterStep> steps, ConstBytes in, std::uint8_t* out,
                 ErrorCode code = ErrorCode::corrupt_chunk);

/// Throws if `filter::run` has refused a value.
void check_refused(std::span<const FilterStep> steps, RefusedValue refused,
                   ErrorCode code = ErrorCode::corrupt_chunk);

}  // namespace zj
