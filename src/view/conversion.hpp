// Views whose elements are converted as they are placed.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "view/view.hpp"

namespace zj {

/// Whether that is bool, an integer or a float.
bool is_convertible(Kind kind, std::size_t size);

/// How many bits of a channel an index into `count` entries takes.
std::uint32_t index_bits(std::size_t count);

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

/// Numbers in C order. `shape` has a length for each axis of a view: the view's own, or 1.
struct Statistic {
  std::span<const double> values;
  Shape shape;
};

View normalize(View view, const Statistic& mean, const Statistic& deviation,
               std::optional<double> nan);

/// Each bound is one element of the view's type, or empty for none.
View clip(View view, ConstBytes low, ConstBytes high);

/// `other`, which is one element of the view's type, wherever `condition` is false.
View where(View view, std::shared_ptr<const View> condition, ConstBytes other);

}  // namespace zj
