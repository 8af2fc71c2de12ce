#include "plan/reindex.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.hpp"

namespace zj {
namespace {

/// Padding by repetition lists its indices.
constexpr std::int64_t kMostListedPadding = std::int64_t{1} << 26U;

/// Consecutive positions of the new view, from `offset` on, that take `local` indices of one part.
struct Run {
  std::int64_t offset;
  Selector local;
};

std::vector<Run> runs_of_slice(const Selector& wanted, std::int64_t low, std::int64_t extent) {
  const std::int64_t step = std::abs(wanted.step);
  // How far the part's nearer edge lies ahead of the first index.
  const std::int64_t ahead =
      wanted.step > 0 ? low - wanted.start : wanted.start - (low + extent - 1);
  const auto count_before = [&](std::int64_t distance) {
    return std::min(wanted.count, ceil_div(std::max<std::int64_t>(distance, 0), step));
  };
  const std::int64_t first = count_before(ahead);
  const std::int64_t last = count_before(ahead + extent);
  if (first == last) return {};
  const Selector local{.start = wanted.at(first) - low,
                       .step = last - first > 1 ? wanted.step : 1,
                       .count = last - first,
                       .axis = wanted.axis};
  return {{.offset = first, .local = local}};
}

/// The positions in a list, by their index, so that each part finds its own without a scan.
Shape positions_by_index(const Selector& wanted) {
  Shape positions(wanted.list ? wanted.count : 0);
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {}, [&](std::int64_t i) { return wanted.at(i); });
  return positions;
}

/// Unless `repeatable`, the part has no selector on this axis, and cannot give its index twice.
std::vector<Run> runs_of_list(const Selector& wanted, ShapeView by_index, std::int64_t low,
                              std::int64_t extent, bool repeatable) {
  const auto first_from = [&](std::int64_t index) {
    return std::ranges::lower_bound(by_index, index, {},
                                    [&](std::int64_t i) { return wanted.at(i); });
  };
  Shape inside(first_from(low), first_from(low + extent));
  std::ranges::sort(inside);
  std::vector<Run> runs;
  for (std::size_t k = 0; k < inside.size();) {
    const std::int64_t first = inside[k];
    Shape list;
    while (k < inside.size() && inside[k] == first + std::ssize(list) &&
           (repeatable || list.empty())) {
      list.push_back(wanted.at(inside[k++]) - low);
    }
    const std::int64_t count = std::ssize(list);
    runs.push_back({.offset = first,
                    .local = {.count = count,
                              .list = std::make_shared<const Shape>(std::move(list)),
                              .axis = wanted.axis}});
  }
  return runs;
}

/// The indices of `inner` at the positions `local`.
Selector compose(const Selector& inner, const Selector& local) {
  Selector result{.start = inner.at(local.at(0)), .count = local.count, .axis = local.axis};
  if (local.count == 1) return result;
  if (!inner.list && !local.list) {
    result.step = inner.step * local.step;
    return result;
  }
  Shape list(local.count);
  for (std::int64_t i = 0; i < local.count; ++i) list[i] = inner.at(local.at(i));
  result.list = std::make_shared<const Shape>(std::move(list));
  return result;
}

void reindex_part(const Part& part, std::span<const Selector> wanted,
                  std::span<const Shape> by_index, View& view) {
  if (part.points) fail(ErrorCode::unsupported, "a view of points cannot be indexed again");
  std::vector<std::vector<Run>> runs;
  std::size_t combinations = 1;
  for (int axis = 0; std::cmp_less(axis, wanted.size()); ++axis) {
    const std::int64_t low = part.offset[axis];
    const bool selected = std::ranges::count(part.selectors, axis, &Selector::axis) > 0;
    runs.push_back(wanted[axis].list ? runs_of_list(wanted[axis], by_index[axis], low,
                                                    part.extent(axis), selected)
                                     : runs_of_slice(wanted[axis], low, part.extent(axis)));
    if (runs.back().empty()) return;
    combinations *= runs.back().size();
  }
  std::vector<const Run*> chosen(runs.size());
  for (std::size_t combination = 0; combination < combinations; ++combination) {
    Part& piece = view.parts.emplace_back(part);
    piece.offset.resize(view.shape.size());
    for (std::size_t axis = 0, rest = combination; axis < runs.size();
         rest /= runs[axis++].size()) {
      const Run& run = runs[axis][rest % runs[axis].size()];
      if (run.local.axis != Selector::kDropped) piece.offset[run.local.axis] = run.offset;
      chosen[axis] = &run;
    }
    const auto narrow = [&](Selector& inner) {
      if (inner.axis != Selector::kDropped) inner = compose(inner, chosen[inner.axis]->local);
    };
    std::ranges::for_each(piece.selectors, narrow);
    narrow(piece.channel);
  }
}

/// Finds the parts of a view that a range of one axis touches, without looking at the others.
class PartFinder {
 public:
  PartFinder(const View& view, int axis) {
    for (std::size_t i = 0; i < view.parts.size(); ++i) {
      const Part& part = view.parts[i];
      const auto extent = static_cast<std::uint64_t>(part.extent(axis));
      by_width_[std::bit_width(extent)].emplace_back(part.offset[axis], i);
    }
    for (auto& [width, starts] : by_width_) std::ranges::sort(starts);
  }

  /// In the view's order. Some that end just before `start` may be among them.
  [[nodiscard]] std::vector<std::size_t> find(std::int64_t start, std::int64_t stop) const {
    std::vector<std::size_t> found;
    for (const auto& [width, starts] : by_width_) {
      const std::int64_t earliest = start - (std::int64_t{1} << width);
      auto next = std::ranges::upper_bound(starts, earliest, {}, &Start::first);
      for (; next != starts.end() && next->first < stop; ++next) found.push_back(next->second);
    }
    std::ranges::sort(found);
    return found;
  }

 private:
  /// Where a part starts, and its number.
  using Start = std::pair<std::int64_t, std::size_t>;

  /// By the bit width of their extents, so that a few long parts do not widen every search.
  std::map<unsigned, std::vector<Start>> by_width_;
};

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
  View result{.shape = resolve_selectors(selectors, view.shape), .data_type = view.data_type};
  std::vector<Shape> by_index(selectors.size());
  std::ranges::transform(selectors, by_index.begin(), positions_by_index);
  for (const Part& part : view.parts) reindex_part(part, selectors, by_index, result);
  return result;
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
  std::vector<View> pieces;
  pieces.reserve(starts.size() + 1);
  pieces.push_back(reindex(view, at, {.count = 0}));
  const PartFinder finder(view, static_cast<int>(at));
  std::vector<Selector> selectors;
  resolve_selectors(selectors, view.shape);
  const std::vector<Shape> no_lists(selectors.size());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i] < 0 || starts[i] > stops[i] || stops[i] > view.shape[at]) {
      fail(ErrorCode::index, "range {}, from {} to {}, does not lie in an axis of length {}", i,
           starts[i], stops[i], view.shape[at]);
    }
    View& piece = pieces.emplace_back(View{.shape = view.shape, .data_type = view.data_type});
    selectors[at].start = starts[i];
    piece.shape[at] = selectors[at].count = stops[i] - starts[i];
    for (const std::size_t part : finder.find(starts[i], stops[i]))
      reindex_part(view.parts[part], selectors, no_lists, piece);
  }
  return concat(pieces, axis);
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
