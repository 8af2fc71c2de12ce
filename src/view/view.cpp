#include "view/view.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace zj {
namespace {

std::string to_text(ShapeView shape) {
  std::string text;
  for (const auto extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return '(' + text + ')';
}

std::int64_t wrap_index(std::int64_t index, std::int64_t length, std::size_t dimension) {
  if (index < -length || index >= length) {
    fail(ErrorCode::index, "index {} is out of bounds for dimension {} of length {}", index,
         dimension, length);
  }
  return index < 0 ? index + length : index;
}

void check_slice(const Selector& slice, std::int64_t length, std::size_t dimension) {
  if (slice.count < 0 || slice.step == 0) {
    fail(ErrorCode::invalid_argument, "a slice needs a step other than 0 and a count of 0 or more");
  }
  if (slice.count == 0) return;
  std::int64_t last = 0;
  if (__builtin_mul_overflow(slice.count - 1, slice.step, &last) ||
      __builtin_add_overflow(last, slice.start, &last) || std::min(slice.start, last) < 0 ||
      std::max(slice.start, last) >= length) {
    fail(ErrorCode::index, "{} indices from {} by {} reach outside dimension {} of length {}",
         slice.count, slice.start, slice.step, dimension, length);
  }
}

View checked(View view) {
  if (view.shape.size() > kMaxRank) {
    fail(ErrorCode::unsupported, "a view may have at most {} dimensions", kMaxRank);
  }
  return view;
}

/// Evenly spaced indices are placed faster as a slice.
Selector from_list(Shape list) {
  const std::int64_t step = list.size() > 1 ? list[1] - list[0] : 1;
  const auto uneven = [step](std::int64_t a, std::int64_t b) { return b - a != step; };
  const std::int64_t count = std::ssize(list);
  if (step != 0 && std::ranges::adjacent_find(list, uneven) == list.end()) {
    return {.start = list.empty() ? 0 : list.front(), .step = step, .count = count};
  }
  return {.count = count, .list = std::make_shared<const Shape>(std::move(list))};
}

/// An empty view with the shape and data type that `views` are to share.
View start_join(std::span<const View* const> views) {
  if (views.empty()) fail(ErrorCode::invalid_argument, "need at least one view to join");
  const DataType& type = views.front()->data_type;
  for (const View* view : views) {
    if (view->data_type.descriptor != type.descriptor) {
      fail(ErrorCode::invalid_argument, "cannot join views of data types {} and {}",
           type.descriptor, view->data_type.descriptor);
    }
  }
  return {.shape = views.front()->shape, .data_type = type};
}

}  // namespace

std::int64_t byte_size(const View& view, std::size_t item_size) {
  const auto size = checked_product(view.shape, static_cast<std::int64_t>(item_size));
  if (!size) fail(ErrorCode::unsupported, "the view holds 2^63 bytes or more");
  return *size;
}

std::size_t wrap_axis(int axis, std::size_t rank) {
  const auto count = static_cast<int>(rank);
  if (axis < -count || axis >= count) {
    fail(ErrorCode::index, "axis {} is out of bounds for {} dimensions", axis, rank);
  }
  return axis < 0 ? axis + count : axis;
}

Shape resolve_selectors(std::vector<Selector>& selectors, ShapeView shape) {
  if (selectors.size() > shape.size()) {
    fail(ErrorCode::index, "too many indices: {} for an array of {} dimensions", selectors.size(),
         shape.size());
  }
  while (selectors.size() < shape.size()) selectors.push_back({.count = shape[selectors.size()]});

  Shape result;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    Selector& selector = selectors[d];
    if (selector.axis == Selector::kDropped) {
      selector = {.start = wrap_index(selector.start, shape[d], d), .axis = Selector::kDropped};
      continue;
    }
    if (selector.list) {
      Shape list = *selector.list;
      for (auto& index : list) index = wrap_index(index, shape[d], d);
      selector = from_list(std::move(list));
    } else {
      check_slice(selector, shape[d], d);
      if (selector.count <= 1) selector.step = 1;
    }
    selector.axis = static_cast<int>(result.size());
    result.push_back(selector.count);
  }
  return result;
}

View select(std::shared_ptr<const Array> array, std::vector<Selector> selectors) {
  View view{.shape = resolve_selectors(selectors, array->metadata->shape),
            .data_type = array->metadata->data_type};
  view.parts.push_back({.array = std::move(array),
                        .offset = Shape(view.shape.size()),
                        .selectors = std::move(selectors)});
  return view;
}

View select_points(std::shared_ptr<const Array> array, Points points) {
  const Shape& shape = array->metadata->shape;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    for (auto& index : points.coordinates[d]) index = wrap_index(index, shape[d], d);
  }
  View view{.shape = points.shape, .data_type = array->metadata->data_type};
  std::vector<int> axes(view.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  view.parts.push_back({.array = std::move(array),
                        .offset = Shape(view.shape.size()),
                        .points = std::make_shared<const Points>(std::move(points)),
                        .point_axes = std::move(axes)});
  return checked(std::move(view));
}

View stack(std::span<const View* const> views, int axis) {
  View joined = start_join(views);
  const auto at = static_cast<int>(wrap_axis(axis, joined.shape.size() + 1));
  for (std::int64_t position = 0; const View* view : views) {
    if (view->shape != joined.shape) {
      fail(ErrorCode::invalid_argument, "cannot stack views of shapes {} and {}",
           to_text(joined.shape), to_text(view->shape));
    }
    joined.parts.append(view->parts, at, position++, true);
  }
  joined.shape.insert(joined.shape.begin() + at, std::ssize(views));
  return checked(std::move(joined));
}

View concat(std::span<const View* const> views, int axis) {
  View joined = start_join(views);
  const std::size_t at = wrap_axis(axis, joined.shape.size());
  joined.shape[at] = 0;
  for (const View* view : views) {
    Shape others = view->shape;
    if (others.size() == joined.shape.size()) others[at] = joined.shape[at];
    if (others != joined.shape) {
      fail(ErrorCode::invalid_argument, "cannot join views of shapes {} and {} along axis {}",
           to_text(views.front()->shape), to_text(view->shape), axis);
    }
    const std::int64_t position = joined.shape[at];
    if (view->shape[at] > kMaxExtent - position) {
      fail(ErrorCode::unsupported, "an axis may be at most {} long", kMaxExtent);
    }
    joined.shape[at] += view->shape[at];
    joined.parts.append(view->parts, static_cast<int>(at), position, false);
  }
  joined.parts.compact();
  return joined;
}

View concat(std::span<const View> views, int axis) {
  std::vector<const View*> pointers;
  pointers.reserve(views.size());
  for (const View& view : views) pointers.push_back(&view);
  return concat(pointers, axis);
}

View transpose(View view, std::span<const int> axes) {
  const std::size_t rank = view.shape.size();
  std::vector<int> moved_to(rank, Selector::kDropped);
  for (std::size_t i = 0; i < axes.size(); ++i)
    moved_to[wrap_axis(axes[i], rank)] = static_cast<int>(i);
  if (axes.size() != rank || std::ranges::count(moved_to, Selector::kDropped) > 0) {
    fail(ErrorCode::invalid_argument, "a transpose must name each of the {} axes once", rank);
  }
  const Shape old = view.shape;
  for (std::size_t axis = 0; axis < rank; ++axis) view.shape[moved_to[axis]] = old[axis];
  view.parts.transpose(moved_to);
  return view;
}

}  // namespace zj
