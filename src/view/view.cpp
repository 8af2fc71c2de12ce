#include "view/view.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace zj {
namespace {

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

/// An empty view with the shape and data type that `views` are to share.
View start_join(std::span<const View* const> views) {
  if (views.empty()) fail(ErrorCode::invalid_argument, "need at least one view to join");
  const DataType& type = views.front()->data_type;
  for (std::size_t number = 0; const View* view : views) {
    if (view->data_type.descriptor != type.descriptor) {
      fail(ErrorCode::invalid_argument,
           "cannot join views of data types {} and {}: member {} differs from the first",
           type.descriptor, view->data_type.descriptor, number);
    }
    ++number;
  }
  return {.shape = views.front()->shape, .data_type = type};
}

}  // namespace

std::string shape_text(ShapeView shape) {
  std::string text;
  for (const auto extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return '(' + text + ')';
}

void check_rank(std::size_t rank) {
  if (rank > kMaxRank) {
    fail(ErrorCode::unsupported, "a view may have at most {} dimensions", kMaxRank);
  }
}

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
      selector = Selector::from_list(std::move(list));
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
  check_rank(view.shape.size());
  std::vector<Selector> selectors;
  resolve_selectors(selectors, view.shape);
  view.parts.push_back({.array = std::move(array),
                        .offset = Shape(view.shape.size()),
                        .selectors = std::move(selectors),
                        .points = std::make_shared<const Points>(std::move(points))});
  return view;
}

View stack(std::span<const View* const> views, int axis) {
  View joined = start_join(views);
  const auto at = static_cast<int>(wrap_axis(axis, joined.shape.size() + 1));
  check_rank(joined.shape.size() + 1);
  for (std::int64_t position = 0; const View* view : views) {
    if (view->shape != joined.shape) {
      fail(ErrorCode::invalid_argument,
           "cannot stack views of shapes {} and {}: member {} differs from the first",
           shape_text(joined.shape), shape_text(view->shape), position);
    }
    joined.parts.append(view->parts, at, position++, true);
  }
  joined.shape.insert(joined.shape.begin() + at, std::ssize(views));
  return joined;
}

View concat(std::span<const View* const> views, int axis) {
  View joined = start_join(views);
  const std::size_t at = wrap_axis(axis, joined.shape.size());
  joined.shape[at] = 0;
  for (std::size_t number = 0; const View* view : views) {
    Shape others = view->shape;
    if (others.size() == joined.shape.size()) others[at] = joined.shape[at];
    if (others != joined.shape) {
      fail(ErrorCode::invalid_argument,
           "cannot join views of shapes {} and {} along axis {}: member {} differs from the first",
           shape_text(views.front()->shape), shape_text(view->shape), axis, number);
    }
    ++number;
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
  std::vector<AxisMove> moves(rank, {.axis = Selector::kDropped});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    moves[wrap_axis(axes[i], rank)].axis = static_cast<int>(i);
  }
  if (axes.size() != rank || std::ranges::count(moves, Selector::kDropped, &AxisMove::axis) > 0) {
    fail(ErrorCode::invalid_argument, "a transpose must name each of the {} axes once", rank);
  }
  const Shape old = view.shape;
  for (std::size_t axis = 0; axis < rank; ++axis) view.shape[moves[axis].axis] = old[axis];
  view.parts.rearrange(moves, rank);
  return view;
}

void check_broadcast(ShapeView from, ShapeView to, const char* what) {
  const auto fits = [](std::int64_t has, std::int64_t wanted) { return has == 1 || has == wanted; };
  if (from.size() > to.size() || !std::ranges::equal(from, to.last(from.size()), fits)) {
    fail(ErrorCode::invalid_argument, "{} has shape {}, which cannot be broadcast to {}", what,
         shape_text(from), shape_text(to));
  }
}

View broadcast(View view, ShapeView shape, const char* what) {
  check_broadcast(view.shape, shape, what);
  const std::size_t added = shape.size() - view.shape.size();
  view.parts.rearrange(std::span<const AxisMove>(unmoved(shape.size())).subspan(added),
                       shape.size());
  view.shape.insert(view.shape.begin(), added, 1);
  if (std::ranges::equal(view.shape, shape)) return view;
  View repeated{.shape = {shape.begin(), shape.end()}, .data_type = view.data_type};
  view.parts.for_each([&](Part part) {
    if (std::ranges::count(part.selectors, 0, &Selector::count) > 0) return;
    for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
      if (view.shape[axis] == shape[axis]) continue;
      for (Selector& selector : part.selectors) {
        if (selector.axis == axis) selector.axis = Selector::kDropped;
      }
      part.selectors.push_back({.count = shape[axis], .axis = axis});
    }
    repeated.parts.push_back(std::move(part));
  });
  return repeated;
}

}  // namespace zj
