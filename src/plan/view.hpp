#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/types.hpp"
#include "plan/array.hpp"

namespace zj {

/// The indices taken along one dimension of an array: `list`, or else `count` from `start`.
struct Selector {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::shared_ptr<const Shape> list;
  /// The axis of the view that they run along, or `kDropped`.
  int axis = 0;

  static constexpr int kDropped = -1;
};

/// Single elements of an array, in C order of `shape`.
struct Points {
  Shape shape;
  /// One list per dimension of the array.
  std::vector<Shape> coordinates;
};

/// A box of a view that one array fills.
struct Part {
  std::shared_ptr<const Array> array;
  /// Where the box starts in the view.
  Shape offset;
  /// One per dimension of the array, unless there are `points`.
  std::vector<Selector> selectors;
  std::shared_ptr<const Points> points;
  /// The axes of the view that `points->shape` runs along.
  std::vector<int> point_axes;
};

/// What to read. Its parts cover it exactly, and all their indices are inside their arrays.
struct View {
  Shape shape;
  DataType data_type;
  std::vector<Part> parts;
};

/// An outer selection. Of each selector's `axis`, only `kDropped` matters. Negative indices, alone
/// or in a list, count from the end.
View select(std::shared_ptr<const Array> array, std::vector<Selector> selectors);
View select_points(std::shared_ptr<const Array> array, Points points);

View stack(std::span<const View* const> views, int axis);
View concat(std::span<const View* const> views, int axis);

}  // namespace zj
