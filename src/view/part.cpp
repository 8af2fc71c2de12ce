#include "view/part.hpp"

#include <algorithm>

namespace zj {

const Run& Runs::at(std::int64_t position) const {
  return *std::ranges::partition_point(items,
                                       [&](const Run& run) { return run.end() <= position; });
}

std::int64_t Selector::index_of(std::int64_t position) const {
  if (!runs) return at(position);
  const Run& run = runs->at(position);
  return run.start + ((position - run.position) * runs->step);
}

const Selector* Part::selector_along(int axis) const {
  const auto found = std::ranges::find(selectors, axis, &Selector::axis);
  return found != selectors.end() ? &*found : nullptr;
}

std::int64_t Part::extent(int axis) const {
  if (const auto found = std::ranges::find(point_axes, axis); found != point_axes.end()) {
    return points->shape[found - point_axes.begin()];
  }
  const Selector* selector = selector_along(axis);
  if (selector == nullptr) return 1;
  return selector->runs ? selector->runs->items.back().end() : selector->count;
}

}  // namespace zj
