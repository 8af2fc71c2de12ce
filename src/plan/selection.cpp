#include "plan/selection.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"

namespace zj {
namespace {

/// In the destination, from one of a selector's positions to the next.
std::int64_t stride_of(const Selector& selector, ShapeView strides) {
  return selector.axis == Selector::kDropped ? 0 : strides[selector.axis] * selector.spacing;
}

/// Finds the entry of a part's array or constant, and adds it if it is new.
class EntryIndex {
 public:
  BoundView::Entry& of(const Part& part, std::vector<BoundView::Entry>& entries) {
    const void* address = part.array.get();
    if (address == nullptr) address = part.constant.get();
    const auto [known, is_new] = by_address_.try_emplace(address, entries.size());
    if (is_new && part.array) {
      known->second = by_identity_.try_emplace(part.array->identity, entries.size()).first->second;
    }
    if (known->second == entries.size()) {
      entries.push_back({.array = part.array.get(), .constant = part.constant.get()});
    }
    return entries[known->second];
  }

 private:
  std::unordered_map<const void*, std::size_t> by_address_;
  std::unordered_map<std::string_view, std::size_t> by_identity_;
};

/// Whether a run is quicker as a pick for each index. It is placed `outer` times.
bool is_short(const Run& run, double outer) { return run.count <= (outer > 4 ? 4 : 1); }

/// Sorts `picks`, and keeps the last of those that name one element.
template <class Before>
void keep_last(std::vector<Pick>& picks, Before before) {
  std::ranges::reverse(picks);
  std::ranges::stable_sort(picks, before, &Pick::source);
  const auto same = [&](std::int64_t a, std::int64_t b) { return !before(a, b); };
  picks.erase(std::ranges::unique(picks, same, &Pick::source).begin(), picks.end());
}

/// Each repeat of a part is a selection of its own, which is slow where they lie side by side in
/// the destination. This has a dimension with one index list that index for each of those instead.
Part with_inner_repeats_listed(Part part, ShapeView strides) {
  const auto distance = [&](const Selector& s) {
    return s.length() > 1 ? std::abs(stride_of(s, strides)) : INT64_MAX;
  };
  const auto dimensions = std::span(part.selectors).first(part.rank());
  const auto repeats = std::span(part.selectors).subspan(part.rank());
  std::int64_t least = INT64_MAX;
  for (const Selector& selector : dimensions) least = std::min(least, distance(selector));
  for (std::size_t d = dimensions.size(); d-- > 0;) {
    if (dimensions[d].length() > 1) continue;
    Selector& inner = *std::ranges::min_element(repeats, {}, distance);
    if (distance(inner) >= least || inner.runs) break;
    inner.list = std::make_shared<const Shape>(inner.count, dimensions[d].at(0));
    dimensions[d] = std::exchange(inner, {.axis = Selector::kDropped});
  }
  return part;
}

}  // namespace

PickRun AxisSelection::clipped(const PickRun& run) const {
  const auto before = [&](std::int64_t index) {
    const std::int64_t ahead = std::max<std::int64_t>(index - run.first.source, 0);
    return std::min(run.count, step == 1 ? ahead : ceil_div(ahead, step));
  };
  const std::int64_t skipped = before(start);
  return {.first = run.first + (Pick{step, destination_stride, channel_stride} * skipped),
          .count = before(start + count) - skipped};
}

AxisSelection AxisSelection::take(std::int64_t length) {
  AxisSelection taken = *this;
  const auto inside = [&](const Pick& pick) { return pick.source - taken.front() < length; };
  if (!picks.empty()) {
    taken.count = std::ranges::partition_point(picks, inside) - picks.begin();
    taken.picks = picks.first(taken.count);
    picks = picks.subspan(taken.count);
  } else {
    const std::int64_t spacing = runs.empty() ? step : 1;
    taken.count = std::min(count, ceil_div(length, spacing));
    if (taken.count < count) start += taken.count * spacing;
  }
  count -= taken.count;
  if (runs.empty()) return taken;
  taken.runs = {runs.begin(), std::ranges::partition_point(runs, inside, &PickRun::first)};
  while (!runs.empty() && clipped(runs.front()).count == 0) runs = runs.subspan(1);
  std::int64_t next = start + count;
  for (auto run = runs.begin(); run != runs.end() && run->first.source < next; ++run) {
    if (const PickRun rest = clipped(*run); rest.count > 0)
      next = std::min(next, rest.first.source);
  }
  count -= next - std::exchange(start, next);
  return taken;
}

// NOLINTNEXTLINE(readability-non-const-parameter): its selections write there
BoundView::BoundView(const View& view, std::uint8_t* destination, ShapeView strides,
                     Direction direction)
    : direction_(direction) {
  add(view, destination, strides);
}

std::vector<const Array*> BoundView::device_arrays() const {
  std::vector<const Array*> arrays;
  for (const Entry& entry : entries_) {
    if (entry.array != nullptr && entry.array->device_values != nullptr) {
      arrays.push_back(entry.array);
    }
  }
  for (const auto& conversion : conversions_) {
    for (const auto& table : conversion->device_tables) arrays.push_back(table.get());
  }
  std::ranges::sort(arrays);
  arrays.erase(std::ranges::unique(arrays).begin(), arrays.end());
  return arrays;
}

std::vector<BoundView::Entry> BoundView::take_sparse() {
  const auto is_sparse = [](const Entry& e) { return e.constant != nullptr && e.constant->sparse; };
  std::vector<Entry> taken;
  for (Entry& entry : entries_) {
    if (is_sparse(entry)) taken.push_back(std::exchange(entry, {}));
  }
  std::erase_if(entries_,
                [](const Entry& e) { return e.array == nullptr && e.constant == nullptr; });
  return taken;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the selections keep it, to write through
void BoundView::add(const View& view, std::uint8_t* destination, ShapeView strides) {
  EntryIndex index;
  const auto bind = [&](const Part& part) {
    if (std::ranges::count(part.selectors, 0, &Selector::count) > 0) return;
    if (part.conversion && (conversions_.empty() || conversions_.back() != part.conversion)) {
      conversions_.push_back(part.conversion);
    }
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      offset += part.offset[axis] * strides[axis];
    }
    const Selection start{.destination = destination + offset,
                          .channel = part.channel,
                          .conversion = part.conversion.get()};
    auto& selections = index.of(part, entries_).selections;
    if (part.selectors.size() > part.rank() && !part.points) {
      bind_repeats(with_inner_repeats_listed(part, strides), part.rank(), strides, start,
                   selections);
    } else {
      bind_repeats(part, part.rank(), strides, start, selections);
    }
  };
  if (direction_ == Direction::read) {
    view.parts.for_each(std::cref(bind));
  } else {
    std::vector<const Part*> parts;
    for (const Part& part : view.parts.all()) parts.push_back(&part);
    std::ranges::sort(parts, {}, &Part::offset);
    for (const Part* part : parts) {
      if (std::ranges::any_of(part->selectors,
                              [](const Selector& s) { return s.runs != nullptr; })) {
        fail(ErrorCode::invalid_argument,
             "only selections from one array can be written, and not a view that joins ranges");
      }
      bind(*part);
    }
  }
  axes_ = std::vector<BoundAxis>();
}

// The recursion is as deep as the part has selectors.
void BoundView::bind_repeats(const Part& part, std::size_t first, ShapeView strides,
                             const Selection& start, std::vector<Selection>& selections) {
  if (first < part.selectors.size()) {
    const Selector& repeat = part.selectors[first];
    const Run whole{.position = 0, .start = 0, .count = repeat.count};
    for (const Run& run : repeat.runs ? std::span(repeat.runs->items) : std::span(&whole, 1)) {
      for (std::int64_t position = run.position; position < run.end(); ++position) {
        Selection moved = start;
        moved.destination += position * stride_of(repeat, strides);
        moved.channel += repeat.channel_of(position);
        bind_repeats(part, first + 1, strides, moved, selections);
      }
    }
  } else if (part.points) {
    Selection& selection = selections.emplace_back(start);
    selection.points = part.points.get();
    selection.chosen = bind_points(part, strides);
  } else {
    bind_outer(part, strides, start, selections);
  }
}

void BoundView::bind_outer(const Part& part, ShapeView strides, const Selection& start,
                           std::vector<Selection>& selections) {
  axes_.clear();
  // Where each dimension's begin in `axes_`.
  std::array<std::size_t, kMaxRank + 1> starts;
  starts.front() = 0;
  const std::size_t rank = part.rank();
  std::size_t combinations = 1;
  double outer = 1;
  for (std::size_t d = 0; d < rank; ++d) {
    const Selector& selector = part.selectors[d];
    bind_axis(selector, stride_of(selector, strides), outer);
    outer *= static_cast<double>(selector.count);
    starts.at(d + 1) = axes_.size();
    combinations *= starts.at(d + 1) - starts.at(d);
  }
  for (std::size_t combination = 0; combination < combinations; ++combination) {
    Selection& selection = selections.emplace_back(start);
    selection.axes.reserve(rank);
    std::int64_t offset = 0;
    for (std::size_t d = 0, rest = combination; d < rank; ++d) {
      const std::size_t choices = starts.at(d + 1) - starts.at(d);
      const BoundAxis& axis = axes_[starts.at(d) + (choices > 1 ? rest % choices : 0)];
      if (choices > 1) rest /= choices;
      selection.axes.push_back(axis.indices);
      selection.channel += axis.channel;
      offset += axis.destination;
    }
    selection.destination += offset;
  }
}

void BoundView::bind_axis(const Selector& selector, std::int64_t stride, double outer) {
  const Run whole{.position = 0, .start = selector.start, .count = selector.count};
  const auto runs = selector.runs ? std::span(selector.runs->items) : std::span(&whole, 1);
  const std::int64_t step = selector.runs ? selector.runs->step : selector.step;
  const std::int64_t run_channel_step = selector.runs ? selector.runs->channel_step : 0;
  const auto is_even = [&](const Run& run) {
    return !selector.list && !(selector.runs && is_short(run, outer));
  };

  // The indices must ascend.
  const std::int64_t sign = step > 0 ? 1 : -1;
  AxisSelection even{.step = sign * step,
                     .destination_stride = sign * stride,
                     .channel_stride = sign * (selector.channel_step + run_channel_step)};
  const auto pick_at = [&](const Run& run, std::int64_t i) {
    return Pick{.source = selector.list ? selector.at(i) : run.start + (i * step),
                .destination = (run.position + i) * stride,
                .channel = ((run.position + i) * selector.channel_step) + run.channel +
                           (i * run_channel_step)};
  };
  const auto lowest = [&](const Run& run) { return pick_at(run, step > 0 ? 0 : run.count - 1); };
  if (!selector.runs && is_even(whole)) {
    const Pick first = lowest(whole);
    even.start = first.source;
    even.count = whole.count;
    axes_.push_back({.indices = even, .destination = first.destination, .channel = first.channel});
    return;
  }

  std::vector<PickRun> spaced;
  std::vector<Run> listed;
  spaced.reserve(std::ranges::count_if(runs, is_even));
  std::size_t count = 0;
  for (const Run& run : runs) {
    if (is_even(run)) {
      spaced.push_back({.first = lowest(run), .count = run.count});
    } else {
      count += listed.emplace_back(run).count;
    }
  }
  bind_runs(even, std::move(spaced));
  if (listed.empty()) return;
  // Runs are fewer than their picks, which then need no sorting unless runs overlap.
  std::ranges::sort(listed, {}, &Run::start);
  auto& picks = lists_.emplace_back();
  picks.reserve(count);
  for (const Run& run : listed) {
    for (std::int64_t i = 0; i < run.count; ++i) picks.push_back(pick_at(run, i));
  }
  if (direction_ == Direction::write) {
    keep_last(picks, std::less());
  } else if (!std::ranges::is_sorted(picks, {}, &Pick::source)) {
    std::ranges::sort(picks, {}, &Pick::source);
  }
  axes_.push_back({.indices = {.count = std::ssize(picks), .picks = picks}});
}

// A chunk looks at all the runs after the first that reaches it. So only runs of like lengths go
// together, or a long one would make each of its chunks look at all the short ones before it.
void BoundView::bind_runs(AxisSelection spacing, std::vector<PickRun> runs) {
  const auto scale = [](const PickRun& run) {
    return std::bit_width(static_cast<std::uint64_t>(run.count)) / 2;
  };
  for (std::span<PickRun> rest = runs_.emplace_back(std::move(runs)); !rest.empty();) {
    const auto is_like = [&, first = scale(rest.front())](const PickRun& r) {
      return scale(r) == first;
    };
    const std::span alike(rest.begin(), std::ranges::partition(rest, is_like).begin());
    std::ranges::sort(alike,
                      [](const auto& a, const auto& b) { return a.first.source < b.first.source; });
    spacing.runs = alike;
    rest = rest.subspan(alike.size());
    spacing.start = spacing.runs.front().first.source;
    spacing.count = 1;
    for (const auto& [first, count] : spacing.runs) {
      const std::int64_t last = first.source + ((count - 1) * spacing.step);
      spacing.count = std::max(spacing.count, last + 1 - spacing.start);
    }
    axes_.push_back({.indices = spacing});
  }
}

std::span<const Pick> BoundView::bind_points(const Part& part, ShapeView strides) {
  const Shape& shape = part.points->shape;
  auto& chosen = lists_.emplace_back(1);
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const Selector& selector = part.selectors[d];
    const std::int64_t stride = stride_of(selector, strides);
    const Run whole{.position = 0, .start = 0, .count = selector.count};
    for (const Pick& outer : std::exchange(chosen, {})) {
      for (const Run& run :
           selector.runs ? std::span(selector.runs->items) : std::span(&whole, 1)) {
        for (std::int64_t position = run.position; position < run.end(); ++position) {
          chosen.push_back({.source = (outer.source * shape[d]) + selector.index_of(position),
                            .destination = outer.destination + (position * stride),
                            .channel = outer.channel + selector.channel_of(position)});
        }
      }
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
  return chosen;
}

}  // namespace zj
