#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/types.hpp"
#include "plan/array.hpp"
#include "plan/convert.hpp"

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

  [[nodiscard]] std::int64_t at(std::int64_t i) const {
    return list ? (*list)[i] : start + (i * step);
  }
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

/// A box of a view that one array, or one constant, fills.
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

/// What to read. Its parts cover it exactly, and all their indices are inside their arrays.
struct View {
  Shape shape;
  DataType data_type;
  std::vector<Part> parts;
};

/// With elements of `item_size` bytes. Throws `unsupported` for 2^63 or more.
std::int64_t byte_size(const View& view, std::size_t item_size);

/// Throws `index` unless `axis`, which may count from the end, is one of `rank`.
std::size_t wrap_axis(int axis, std::size_t rank);

/// Checks an outer selection from `shape`, completes it, and numbers the axes of the result, whose
/// shape it returns. Of each selector's `axis`, only `kDropped` matters. Negative indices, alone or
/// in a list, count from the end.
Shape resolve_selectors(std::vector<Selector>& selectors, ShapeView shape);

View select(std::shared_ptr<const Array> array, std::vector<Selector> selectors);
View select_points(std::shared_ptr<const Array> array, Points points);

View stack(std::span<const View* const> views, int axis);
View concat(std::span<const View* const> views, int axis);
/// As above, for views that are made only to be joined.
View concat(std::span<const View> views, int axis);
View transpose(View view, std::span<const int> axes);

}  // namespace zj
