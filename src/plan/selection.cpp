#include "plan/selection.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace zj {
namespace {

bool is_empty(const Part& part) {
  if (part.points) return checked_product(part.points->shape) == 0;
  return std::ranges::any_of(part.selectors, [](const Selector& s) { return s.count == 0; });
}

/// Sorts `picks`, and keeps the last of those that name one element.
template <class Before>
void keep_last(std::vector<Pick>& picks, Before before) {
  std::ranges::reverse(picks);
  std::ranges::stable_sort(picks, before, &Pick::source);
  const auto same = [&](std::int64_t a, std::int64_t b) { return !before(a, b); };
  picks.erase(std::ranges::unique(picks, same, &Pick::source).begin(), picks.end());
}

}  // namespace

BoundView::BoundView(const View& view, std::uint8_t* destination, ShapeView strides,
                     Direction direction)
    : direction_(direction) {
  std::unordered_map<std::string_view, std::size_t> by_identity;
  const Array* previous = nullptr;
  std::size_t entry = 0;
  for (const Part& part : view.parts) {
    if (is_empty(part)) continue;
    if (part.constant) {
      previous = nullptr;
      entry = entries_.size();
      entries_.push_back({.constant = part.constant.get()});
    } else if (part.array.get() != previous) {
      previous = part.array.get();
      entry = by_identity.try_emplace(previous->identity, entries_.size()).first->second;
      if (entry == entries_.size()) entries_.push_back({.array = previous});
    }
    Selection selection = part.points ? bind_points(part, strides) : bind_outer(part, strides);
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      offset += part.offset[axis] * strides[axis];
    }
    for (auto& axis : selection.axes) {
      if (axis.step > 0) continue;
      axis.start += (axis.count - 1) * axis.step;
      offset += (axis.count - 1) * axis.destination_stride;
      selection.channel += (axis.count - 1) * axis.channel_stride;
      axis.channel_stride = -axis.channel_stride;
      axis.step = -axis.step;
      axis.destination_stride = -axis.destination_stride;
    }
    selection.destination = destination + offset;
    selection.conversion = part.conversion.get();
    entries_[entry].selections.push_back(std::move(selection));
  }
}

Selection BoundView::bind_outer(const Part& part, ShapeView strides) {
  Selection selection{.channel = part.channel.at(0)};
  selection.axes.reserve(part.selectors.size());
  for (const Selector& selector : part.selectors) {
    const bool dropped = selector.axis == Selector::kDropped;
    const std::int64_t stride = dropped ? 0 : strides[selector.axis];
    const bool channels = !dropped && selector.axis == part.channel.axis;
    if (!selector.list && !(channels && part.channel.list)) {
      selection.axes.push_back({.start = selector.start,
                                .step = selector.step,
                                .count = selector.count,
                                .destination_stride = stride,
                                .channel_stride = channels ? part.channel.step : 0});
      continue;
    }
    auto& picks = lists_.emplace_back(selector.count);
    for (std::int64_t i = 0; i < selector.count; ++i) {
      picks[i] = {.source = selector.at(i),
                  .destination = i * stride,
                  .channel = channels ? part.channel.at(i) - selection.channel : 0};
    }
    if (direction_ == Direction::write) {
      keep_last(picks, std::less());
    } else {
      std::ranges::sort(picks, {}, &Pick::source);
    }
    selection.axes.push_back({.count = std::ssize(picks), .picks = picks});
  }
  return selection;
}

Selection BoundView::bind_points(const Part& part, ShapeView strides) {
  const Shape& shape = part.points->shape;
  auto& chosen = lists_.emplace_back(checked_product(shape).value_or(0));
  for (std::int64_t point = 0; point < std::ssize(chosen); ++point) {
    Pick& pick = chosen[point] = {.source = point, .channel = part.channel.at(0)};
    std::int64_t rest = point;
    for (std::size_t d = shape.size(); d-- > 0; rest /= shape[d]) {
      pick.destination += rest % shape[d] * strides[part.point_axes[d]];
      if (part.point_axes[d] == part.channel.axis) pick.channel = part.channel.at(rest % shape[d]);
    }
  }
  if (direction_ == Direction::write) {
    keep_last(chosen, [&](std::int64_t a, std::int64_t b) {
      for (const Shape& indices : part.points->coordinates) {
        if (indices[a] != indices[b]) return indices[a] < indices[b];
      }
      return false;
    });
  }
  return {.points = part.points.get(), .chosen = chosen};
}

}  // namespace zj
