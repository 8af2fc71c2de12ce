// A part: what one array, or one constant, gives to a view.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/types.hpp"
#include "view/array.hpp"
#include "view/convert.hpp"

namespace zj {

/// `count` indices from `start`, for the consecutive positions from `position` on.
struct Run {
  std::int64_t position;
  std::int64_t start;
  std::int64_t count;

  [[nodiscard]] std::int64_t end() const { return position + count; }
};

/// What ragged ranges, or a list of indices into a join, take from one part.
struct Runs {
  /// By position, from 0. There are several, and none is empty.
  std::vector<Run> items;
  /// Between the indices of a run.
  std::int64_t step = 1;
  /// Whether other parts fill positions between them.
  bool has_gaps = false;

  /// The one that has `position`.
  [[nodiscard]] const Run& at(std::int64_t position) const;
};

/// The indices taken along one dimension of an array: `runs`, `list`, or else `count` from `start`.
/// With `runs`, those two describe the range from the least index to the greatest.
struct Selector {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::shared_ptr<const Shape> list;
  /// The axis of the view that they run along, or `kDropped`.
  int axis = 0;
  std::shared_ptr<const Runs> runs;

  static constexpr int kDropped = -1;

  [[nodiscard]] std::int64_t at(std::int64_t i) const {
    return list ? (*list)[i] : start + (i * step);
  }
  /// As `at`, but it follows `runs`, one of which must have the position.
  [[nodiscard]] std::int64_t index_of(std::int64_t position) const;
};

/// Single elements of an array, in C order of `shape`.
struct Points {
  Shape shape;
  /// One list per dimension of the array.
  std::vector<Shape> coordinates;
};

/// One value that stands in for an array, as padding does.
struct Constant {
  DataType data_type;
  /// As `ArrayMetadata::fill_value`.
  std::vector<std::uint8_t> value;
};

/// What happens to each element between its chunk and the destination.
struct Conversion {
  std::vector<Step> steps;
  /// One per channel, if a step is `by_channel`.
  std::shared_ptr<const std::vector<Scale>> scales;
  /// Of an element after the last step.
  std::uint32_t size = 0;
};

/// A box of a view that one array, or one constant, fills, but for the gaps between its runs.
struct Part {
  std::shared_ptr<const Array> array;
  std::shared_ptr<const Constant> constant;
  /// Where the box starts in the view. It is 1 long on each axis that nothing below runs along.
  Shape offset;
  /// One per dimension of the array, unless there are `points`.
  std::vector<Selector> selectors;
  std::shared_ptr<const Points> points;
  /// The axes of the view that `points->shape` runs along.
  std::vector<int> point_axes;
  /// Null where elements are copied as they are.
  std::shared_ptr<const Conversion> conversion;
  /// Indices into the conversion's scales.
  Selector channel{.axis = Selector::kDropped};

  /// Null if none of `selectors` runs along that axis of the view.
  [[nodiscard]] const Selector* selector_along(int axis) const;
  [[nodiscard]] std::int64_t extent(int axis) const;

  /// Renumbers the axes that the part runs along.
  template <class NewAxis>
  void move_axes(NewAxis new_axis) {
    const auto move = [&](int& axis) { axis = axis == Selector::kDropped ? axis : new_axis(axis); };
    for (Selector& selector : selectors) move(selector.axis);
    for (int& axis : point_axes) move(axis);
    move(channel.axis);
  }
};

}  // namespace zj
