#include "view/reindex.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "view/axis_query.hpp"

namespace zj {
namespace {

/// Padding by repetition lists its indices.
constexpr std::int64_t kMostListedPadding = std::int64_t{1} << 26U;

/// Adds what `query` wants of the positions that `runs` fill in a part that starts at `low`.
// Each level of the recursion halves the runs.
void clip_to_runs(const AxisQuery& query, std::span<const Run> runs, std::int64_t low,
                  std::vector<Run>& pieces) {
  const Interval around{.low = low + runs.front().position, .high = low + runs.back().end()};
  if (runs.size() == 1) {
    query.clip(around, pieces);
  } else if (query.touches(around)) {
    clip_to_runs(query, runs.first(runs.size() / 2), low, pieces);
    clip_to_runs(query, runs.subspan(runs.size() / 2), low, pieces);
  }
}

/// The selector for at least one run, in order from position 0. Without gaps, it is a list if
/// `list`.
Selector from_runs(Runs runs, bool list, int axis) {
  const Run& first = runs.items.front();
  if (runs.items.size() == 1) {
    return {.start = first.start, .step = runs.step, .count = first.count, .axis = axis};
  }
  runs.has_gaps = std::ranges::adjacent_find(runs.items, [](const Run& a, const Run& b) {
                    return a.end() != b.position;
                  }) != runs.items.end();
  if (list && !runs.has_gaps) {
    Shape indices;
    indices.reserve(runs.items.back().end());
    for (const Run& run : runs.items) {
      for (std::int64_t i = 0; i < run.count; ++i) indices.push_back(run.start + (i * runs.step));
    }
    const std::int64_t count = std::ssize(indices);
    return {
        .count = count, .list = std::make_shared<const Shape>(std::move(indices)), .axis = axis};
  }
  std::int64_t least = first.start;
  std::int64_t greatest = first.start;
  for (const Run& run : runs.items) {
    const std::int64_t last = run.start + ((run.count - 1) * runs.step);
    least = std::min({least, run.start, last});
    greatest = std::max({greatest, run.start, last});
  }
  return {.start = least,
          .count = greatest - least + 1,
          .axis = axis,
          .runs = std::make_shared<const Runs>(std::move(runs))};
}

/// The indices of `inner` that `pieces` of `query` name, in a part that starts at `low`. Positions
/// in the result count from the first piece's.
Selector compose(const Selector& inner, std::int64_t low, std::span<const Run> pieces,
                 const AxisQuery& query) {
  const Run& first = pieces.front();
  const std::int64_t step = query.step();
  if (pieces.size() == 1 && (first.count == 1 || (!inner.list && !inner.runs))) {
    return {.start = inner.index_of(first.start - low),
            .step = first.count > 1 ? inner.step * step : 1,
            .count = first.count,
            .axis = query.axis()};
  }
  Runs runs;
  runs.items.reserve(pieces.size());
  for (const Run& piece : pieces) {
    for (std::int64_t done = 0; done < piece.count;) {
      const std::int64_t at = piece.start - low + (done * step);
      std::int64_t count = inner.list ? 1 : piece.count - done;
      if (inner.runs) {
        const Run& run = inner.runs->at(at);
        const std::int64_t left = step > 0 ? run.end() - at : at - run.position + 1;
        count = std::min(count, ceil_div(left, std::abs(step)));
      }
      if (count > 1) runs.step = (inner.runs ? inner.runs->step : inner.step) * step;
      runs.items.push_back({.position = piece.position + done - first.position,
                            .start = inner.index_of(at),
                            .count = count});
      done += count;
    }
  }
  return from_runs(std::move(runs), inner.list || query.is_list(), query.axis());
}

/// Adds to `view` what `queries` want of a part at `offset`. `pieces` is scratch, for each axis.
void reindex_part(const Part& part, ShapeView offset, std::span<const AxisQuery> queries,
                  std::span<std::vector<Run>> pieces, View& view) {
  if (part.points) fail(ErrorCode::unsupported, "a view of points cannot be indexed again");
  // Along an axis on which it has no selector, the part must be repeated for each piece.
  std::size_t copies = 1;
  for (int axis = 0; std::cmp_less(axis, queries.size()); ++axis) {
    const Selector* selector = part.selector_along(axis);
    std::vector<Run>& found = pieces[axis];
    found.clear();
    if (selector != nullptr && selector->runs && selector->runs->has_gaps) {
      clip_to_runs(queries[axis], selector->runs->items, offset[axis], found);
    } else {
      queries[axis].clip({.low = offset[axis], .high = offset[axis] + part.extent(axis)}, found);
    }
    if (found.empty()) return;
    if (!std::ranges::is_sorted(found, {}, &Run::position)) {
      std::ranges::sort(found, {}, &Run::position);
    }
    if (selector == nullptr) copies *= found.size();
  }
  std::array<std::span<const Run>, kMaxRank> chosen;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    Part narrowed = part;
    narrowed.offset.resize(view.shape.size());
    for (std::size_t axis = 0, rest = copy; axis < queries.size(); ++axis) {
      std::span<const Run>& taken = chosen.at(axis) = pieces[axis];
      if (part.selector_along(static_cast<int>(axis)) == nullptr) {
        taken = taken.subspan(rest % taken.size(), 1);
        rest /= pieces[axis].size();
      }
      const int moved = queries[axis].axis();
      if (moved != Selector::kDropped) narrowed.offset[moved] = taken.front().position;
    }
    const auto narrow = [&](Selector& inner) {
      if (inner.axis == Selector::kDropped) return;
      inner = compose(inner, offset[inner.axis], chosen.at(inner.axis), queries[inner.axis]);
    };
    std::ranges::for_each(narrowed.selectors, narrow);
    narrow(narrowed.channel);
    view.parts.push_back(std::move(narrowed));
  }
}

/// `queries` has one for each axis of `view`, and `shape` is that of the result.
View answer(const View& view, std::span<const AxisQuery> queries, Shape shape) {
  View result{.shape = std::move(shape), .data_type = view.data_type};
  std::vector<std::vector<Run>> pieces(queries.size());
  const auto touches = [&](BoxView box) {
    return std::ranges::equal(queries, box, &AxisQuery::touches);
  };
  const auto found = [&](const Part& part, ShapeView offset) {
    reindex_part(part, offset, queries, pieces, result);
  };
  view.parts.find(touches, std::cref(found));
  return result;
}

/// The index that position `at`, outside an axis of `length`, repeats.
std::int64_t padding_index(std::int64_t at, std::int64_t length, PadMode mode) {
  if (mode == PadMode::edge || length == 1) return std::clamp<std::int64_t>(at, 0, length - 1);
  const std::int64_t period =
      mode == PadMode::wrap ? length : 2 * (mode == PadMode::reflect ? length - 1 : length);
  const std::int64_t phase = ((at % period) + period) % period;
  if (phase < length) return phase;
  return mode == PadMode::reflect ? period - phase : period - 1 - phase;
}

/// The `count` positions from `first` on of one axis, which lie outside the view.
View padding(const View& view, std::size_t axis, std::int64_t first, std::int64_t count,
             PadMode mode, const std::shared_ptr<const Constant>& constant) {
  View block{.shape = view.shape, .data_type = view.data_type};
  block.shape[axis] = count;
  if (count == 0) return block;
  if (mode == PadMode::constant) {
    Part part{.constant = constant, .offset = Shape(block.shape.size())};
    resolve_selectors(part.selectors, block.shape);
    block.parts.push_back(std::move(part));
    return block;
  }
  if (view.shape[axis] == 0) {
    fail(ErrorCode::invalid_argument, "axis {} is empty, so only a constant can pad it", axis);
  }
  if (count > kMostListedPadding) {
    fail(ErrorCode::unsupported, "only a constant can pad by more than {}", kMostListedPadding);
  }
  Shape list(count);
  for (std::int64_t i = 0; i < count; ++i)
    list[i] = padding_index(first + i, view.shape[axis], mode);
  return reindex(view, axis, {.list = std::make_shared<const Shape>(std::move(list))});
}

}  // namespace

View reindex(const View& view, std::vector<Selector> selectors) {
  Shape shape = resolve_selectors(selectors, view.shape);
  const auto is_ascending_slice = [](const Selector& s) { return !s.list && s.step == 1; };
  if (shape == view.shape && std::ranges::all_of(selectors, is_ascending_slice)) return view;
  return answer(view, std::vector<AxisQuery>(selectors.begin(), selectors.end()), std::move(shape));
}

View reindex(const View& view, std::size_t axis, const Selector& selector) {
  std::vector<Selector> selectors;
  selectors.reserve(view.shape.size());
  while (selectors.size() < axis) selectors.push_back({.count = view.shape[selectors.size()]});
  selectors.push_back(selector);
  return reindex(view, std::move(selectors));
}

View ranges(const View& view, int axis, ShapeView starts, ShapeView stops) {
  const std::size_t at = wrap_axis(axis, view.shape.size());
  std::vector<Run> runs;
  runs.reserve(starts.size());
  std::int64_t length = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i] < 0 || starts[i] > stops[i] || stops[i] > view.shape[at]) {
      fail(ErrorCode::index, "range {}, from {} to {}, does not lie in an axis of length {}", i,
           starts[i], stops[i], view.shape[at]);
    }
    const std::int64_t count = stops[i] - starts[i];
    if (count > kMaxExtent - length) {
      fail(ErrorCode::unsupported, "an axis may be at most {} long", kMaxExtent);
    }
    if (count > 0) runs.push_back({.position = length, .start = starts[i], .count = count});
    length += count;
  }
  std::vector<Selector> whole;
  Shape shape = resolve_selectors(whole, view.shape);
  std::vector<AxisQuery> queries(whole.begin(), whole.end());
  queries[at] = AxisQuery(std::move(runs), static_cast<int>(at));
  shape[at] = length;
  return answer(view, queries, std::move(shape));
}

View pad(View view, ShapeView before, ShapeView after, PadMode mode,
         std::vector<std::uint8_t> value) {
  const auto constant = std::make_shared<const Constant>(view.data_type, std::move(value));
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (before[axis] < 0 || after[axis] < 0) {
      fail(ErrorCode::invalid_argument, "the padding of axis {} is negative", axis);
    }
    if (before[axis] == 0 && after[axis] == 0) continue;
    std::array<View, 3> pieces;
    pieces[0] = padding(view, axis, -before[axis], before[axis], mode, constant);
    pieces[2] = padding(view, axis, view.shape[axis], after[axis], mode, constant);
    pieces[1] = std::move(view);
    view = concat(pieces, static_cast<int>(axis));
  }
  return view;
}

}  // namespace zj
