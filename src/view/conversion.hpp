// Views whose elements are converted as they are placed.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "view/view.hpp"

namespace zj {

View astype(View view, Kind kind, std::size_t size);

/// What a write turns elements of a kind and size into those of `to` by. It has one step, or none
/// if they are alike.
Conversion cast_to(const DataType& to, Kind kind, std::size_t size);

/// Casts one element as a write would.
void cast_element(Kind from_kind, ConstBytes from, Kind to_kind, Bytes to);

/// Refuses a value that does not fit a `checked` cast. It is given as `convert::widen` gives it.
[[noreturn]] void fail_misfit(const Step& cast, std::uint64_t wide);

/// Elements that equal one of `values` become NaN.
View mask(View view, std::span<const double> values);

View rescale(View view, double scale, double offset);

/// `scales` has one entry, or one for each index of `axis`.
View normalize(View view, std::span<const Scale> scales, int axis, std::optional<double> nan);

}  // namespace zj
