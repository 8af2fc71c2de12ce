#include "view/reindex.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "view/axis_query.hpp"

namespace zj {
namespace {

/// An axis that is split into more rows than this may be split into columns instead.
constexpr std::int64_t kMostSplitRows = std::int64_t{1} << 16U;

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

/// Gives what `query` wants of the positions that `selector` fills from `low` on, in order.
void clip_to_selector(const AxisQuery& query, const Selector& selector, std::int64_t low,
                      std::vector<Run>& pieces) {
  pieces.clear();
  if (selector.runs && selector.runs->has_gaps) {
    clip_to_runs(query, selector.runs->items, low, pieces);
  } else {
    query.clip({.low = low, .high = low + selector.length()}, pieces);
  }
  if (!std::ranges::is_sorted(pieces, {}, &Run::position)) {
    std::ranges::sort(pieces, {}, &Run::position);
  }
}

/// The selector for at least one run, in order from position 0 and channel 0. Without gaps or
/// channels, it is a list if `list`.
Selector from_runs(Runs runs, bool list, int axis) {
  const Run& first = runs.items.front();
  if (runs.items.size() == 1) {
    return {.start = first.start,
            .step = runs.step,
            .count = first.count,
            .axis = axis,
            .channel_step = runs.channel_step};
  }
  runs.has_gaps = std::ranges::adjacent_find(runs.items, [](const Run& a, const Run& b) {
                    return a.end() != b.position;
                  }) != runs.items.end();
  if (list && !runs.has_gaps && runs.channel_step == 0 &&
      std::ranges::all_of(runs.items, std::logical_not(), &Run::channel)) {
    Shape indices;
    indices.reserve(runs.items.back().end());
    for (const Run& run : runs.items) {
      for (std::int64_t i = 0; i < run.count; ++i) indices.push_back(run.start + (i * runs.step));
    }
    Selector listed = Selector::from_list(std::move(indices));
    listed.axis = axis;
    return listed;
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
/// and channels in the result count from the first piece's. `channel` gets what `inner` adds there.
Selector compose(const Selector& inner, std::int64_t low, std::span<const Run> pieces,
                 const AxisQuery& query, std::int64_t& channel) {
  const Run& first = pieces.front();
  const std::int64_t step = query.step();
  const std::int64_t first_channel = inner.channel_of(first.start - low);
  channel += first_channel;
  if (pieces.size() == 1 && (first.count == 1 || (!inner.list && !inner.runs))) {
    return {
        .start = inner.index_of(first.start - low),
        .step = first.count > 1 ? inner.step * step : 1,
        .count = first.count,
        .axis = query.axis(),
        .channel_step = first.count > 1 ? (inner.channel_step * step) + query.channel_step() : 0};
  }
  const std::int64_t index_step = inner.runs ? inner.runs->step : inner.step;
  const std::int64_t channel_step =
      inner.channel_step + (inner.runs ? inner.runs->channel_step : 0);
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
      if (count > 1) {
        runs.step = index_step * step;
        runs.channel_step = (channel_step * step) + query.channel_step();
      }
      const std::int64_t added = piece.channel - first.channel + (done * query.channel_step());
      runs.items.push_back({.position = piece.position + done - first.position,
                            .start = inner.index_of(at),
                            .count = count,
                            .channel = inner.channel_of(at) - first_channel + added});
      done += count;
    }
  }
  return from_runs(std::move(runs), inner.list || query.is_list(), query.axis());
}

/// The part with only the positions `from` up to `to` of one of its selectors, unless those are a
/// gap.
std::optional<Part> narrow(const Part& part, const Selector& outer, std::int64_t from,
                           std::int64_t to) {
  if (to <= from) return std::nullopt;
  const AxisQuery query({.start = from, .count = to - from, .axis = outer.axis});
  std::vector<Run> pieces;
  clip_to_selector(query, outer, 0, pieces);
  if (pieces.empty()) return std::nullopt;
  Part narrowed = part;
  Selector& selector = narrowed.selectors[&outer - part.selectors.data()];
  selector = compose(outer, 0, pieces, query, narrowed.channel);
  narrowed.offset[outer.axis] += pieces.front().start * outer.spacing;
  if (selector.length() == 1) {
    selector.axis = Selector::kDropped;
  } else {
    selector.spacing = outer.spacing;
  }
  return narrowed;
}

/// A query for all of each axis.
std::vector<AxisQuery> whole_axes(ShapeView shape) {
  std::vector<Selector> whole;
  resolve_selectors(whole, shape);
  return {whole.begin(), whole.end()};
}

/// Builds a view from selections of another, which must outlive it. Beside the new parts, one more
/// selection allocates nothing.
class Reindexer {
 public:
  /// `queries` has one for each axis of `view`, and `shape` is that of the result.
  Reindexer(const View& view, std::vector<AxisQuery> queries, Shape shape)
      : search_(view.parts),
        queries_(std::move(queries)),
        result_{.shape = std::move(shape), .data_type = view.data_type},
        is_empty_(std::ranges::count(result_.shape, 0) > 0),
        origin_(result_.shape.size()),
        bounds_(queries_.size()),
        axes_(queries_.size()) {}

  [[nodiscard]] bool is_empty() const { return is_empty_; }
  [[nodiscard]] AxisQuery& query(std::size_t axis) { return queries_[axis]; }
  /// Where the next selection starts along an axis of the result.
  [[nodiscard]] std::int64_t& origin(std::size_t axis) { return origin_[axis]; }
  void reserve(std::size_t parts) { result_.parts.reserve(parts); }

  /// Adds what the queries now want.
  void add() {
    if (is_empty_) return;
    std::ranges::transform(queries_, bounds_.begin(), &AxisQuery::bounds);
    std::function<bool(BoxView)> touches;
    if (!std::ranges::all_of(queries_, &AxisQuery::is_dense)) {
      touches = [this](BoxView box) {
        return std::ranges::equal(queries_, box, &AxisQuery::touches);
      };
    }
    search_.find(bounds_, touches, [this](const Part& part) { add_part(part); });
  }

  View finish() { return std::move(result_); }

 private:
  /// A part along one axis of the old view.
  struct Along {
    Interval interval;
    /// Null if none runs along it. Of several, the outermost.
    const Selector* selector;
    /// Whether a reshape has merged several axes into it.
    bool merged;
    /// Whether the part is wanted whole. If not, `pieces` are wanted.
    bool shifts;
    std::vector<Run> pieces;
    /// Those for the new part that is being made.
    std::span<const Run> chosen;
  };

  /// Returns whether the part has elements within the bounds.
  bool measure(const Part& part) {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (part.offset[axis] >= bounds_[axis].high) return false;
      Along& along = axes_[axis];
      along.interval = {.low = part.offset[axis], .high = part.offset[axis] + 1};
      along.selector = nullptr;
      along.merged = false;
    }
    for (const Selector& selector : part.selectors) {
      if (selector.count == 0) return false;
      if (selector.axis == Selector::kDropped) continue;
      Along& along = axes_[selector.axis];
      along.interval.high += (selector.length() - 1) * selector.spacing;
      along.merged |= along.selector != nullptr || selector.spacing != 1;
      if (along.selector == nullptr || selector.length() == 1 ||
          (along.selector->length() > 1 && selector.spacing > along.selector->spacing)) {
        along.selector = &selector;
      }
    }
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (axes_[axis].interval.high <= bounds_[axis].low) return false;
    }
    return true;
  }

  // Each level of the recursion halves a selector, or takes one off its axis.

  void add_part(const Part& part) {
    if (!measure(part)) return;
    // Along an axis on which it has no selector, the part must be repeated for each piece.
    std::size_t copies = 1;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      Along& along = axes_[axis];
      along.shifts = queries_[axis].only_shifts(along.interval);
      if (along.shifts) continue;
      if (along.merged) {
        if (queries_[axis].touches(along.interval)) add_halves(part, *along.selector);
        return;
      }
      const Selector single;
      clip_to_selector(queries_[axis], along.selector != nullptr ? *along.selector : single,
                       along.interval.low, along.pieces);
      if (along.pieces.empty()) return;
      if (along.selector == nullptr) copies *= along.pieces.size();
    }
    for (std::size_t copy = 0; copy < copies; ++copy) add_copy(part, copy);
  }

  /// Divides a part by the outermost selector of a merged axis, until each piece is wanted whole or
  /// has that axis to one selector.
  void add_halves(const Part& part, const Selector& outer) {
    const auto [low, high] = axes_[outer.axis].interval;
    const Interval wanted = bounds_[outer.axis];
    const std::int64_t inner_extent = high - low - ((outer.length() - 1) * outer.spacing);
    const std::int64_t first =
        ceil_div(std::max<std::int64_t>(wanted.low - low - inner_extent + 1, 0), outer.spacing);
    const std::int64_t end = std::min(outer.length(), ceil_div(wanted.high - low, outer.spacing));
    const std::int64_t middle = std::midpoint(first, end);
    for (const auto& [from, to] : {std::pair(first, middle), std::pair(middle, end)}) {
      if (const auto half = narrow(part, outer, from, to)) add_part(*half);
    }
  }

  void add_copy(const Part& part, std::size_t copy) {
    Part narrowed{.array = part.array,
                  .constant = part.constant,
                  .offset = origin_,
                  .points = part.points,
                  .conversion = part.conversion,
                  .channel = part.channel};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      Along& along = axes_[axis];
      along.chosen = along.pieces;
      if (!along.shifts && along.selector == nullptr) {
        along.chosen = along.chosen.subspan(copy % along.pieces.size(), 1);
        copy /= along.pieces.size();
      }
      if (!along.shifts) narrowed.channel += along.chosen.front().channel;
      if (const int moved = queries_[axis].axis(); moved != Selector::kDropped) {
        narrowed.offset[moved] +=
            along.shifts ? along.interval.low - bounds_[axis].low : along.chosen.front().position;
      }
    }
    narrowed.selectors.reserve(part.selectors.size());
    for (const Selector& inner : part.selectors) {
      if (inner.axis == Selector::kDropped) {
        narrowed.selectors.push_back(inner);
      } else if (const Along& along = axes_[inner.axis]; along.shifts) {
        narrowed.selectors.emplace_back(inner).axis = queries_[inner.axis].axis();
      } else {
        narrowed.selectors.push_back(compose(inner, along.interval.low, along.chosen,
                                             queries_[inner.axis], narrowed.channel));
      }
    }
    result_.parts.push_back(std::move(narrowed));
  }

  Parts::Search search_;
  std::vector<AxisQuery> queries_;
  View result_;
  bool is_empty_;
  Shape origin_;
  // Scratch, for each axis of the old view:
  std::vector<Interval> bounds_;
  std::vector<Along> axes_;
};

View answer(const View& view, std::vector<AxisQuery> queries, Shape shape) {
  Reindexer reindexer(view, std::move(queries), std::move(shape));
  reindexer.add();
  return reindexer.finish();
}

/// Whether a write through the view could name an element twice, by points or by a list along
/// `axis`.
bool lists_writable_indices(const View& view, int axis) {
  const auto lists = [axis](const Selector& s) { return s.axis == axis && s.list; };
  return std::ranges::any_of(view.parts.all(), [&](const Part& part) {
    return part.array && part.array->writable && !part.conversion &&
           (part.points || std::ranges::any_of(part.selectors, lists));
  });
}

/// Cuts `axis` into `rows` of equal length, which follow each other along `outer`. That is 1 long.
View split(View view, int axis, int outer, std::int64_t rows) {
  view.parts.compact();
  const std::int64_t length = view.shape[axis] / rows;
  Shape shape = view.shape;
  shape[outer] = rows;
  shape[axis] = length;
  // A row is placed faster than a column, but each makes a part. A write stores one part after
  // another, so only rows leave the last value in an element that is named twice.
  const bool by_rows = rows <= kMostSplitRows ||
                       std::cmp_less_equal(rows / length / 64, view.parts.size()) ||
                       lists_writable_indices(view, axis);
  std::vector<AxisQuery> queries = whole_axes(view.shape);
  queries[axis] = AxisQuery({.count = by_rows ? length : rows, .axis = by_rows ? axis : outer});
  queries[outer] = AxisQuery({.axis = Selector::kDropped});
  Reindexer reindexer(view, std::move(queries), std::move(shape));
  for (std::int64_t i = 0; i < (by_rows ? rows : length); ++i) {
    reindexer.query(axis).aim(by_rows ? i * length : i, by_rows ? 1 : length);
    reindexer.origin(by_rows ? outer : axis) = i;
    reindexer.add();
  }
  return reindexer.finish();
}

/// Replaces a length of -1, and checks that `shape` holds the view's elements.
void complete_shape(Shape& shape, const View& view) {
  check_rank(shape.size());
  const std::int64_t size = byte_size(view, 1);
  const std::string given = shape_text(shape);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t others = checked_product(shape).value_or(0);
    *open = others > 0 ? size / others : -1;
  }
  if (std::ranges::any_of(shape, [](std::int64_t n) { return n < 0 || n > kMaxExtent; }) ||
      checked_product(shape) != size) {
    fail(ErrorCode::invalid_argument, "cannot reshape a view of shape {} into {}",
         shape_text(view.shape), given);
  }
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

// Each selector gets an axis of its own, which is then moved to where the selector runs.
void substitute(const Part& part, const View& source, const std::function<void(Part)>& emit) {
  const std::span selectors(part.selectors);
  std::vector<AxisQuery> queries;
  std::vector<AxisMove> moves;
  Shape shape;
  queries.reserve(source.shape.size());
  moves.reserve(source.shape.size());
  shape.reserve(source.shape.size());
  for (Selector selector : selectors.first(source.shape.size())) {
    if (selector.length() == 1) {
      selector.axis = Selector::kDropped;
    } else {
      moves.push_back({selector.axis, selector.spacing, selector.channel_step});
      selector.axis = static_cast<int>(shape.size());
      shape.push_back(selector.length());
    }
    queries.emplace_back(selector);
  }
  Parts parts = answer(source, std::move(queries), std::move(shape)).parts;
  parts.rearrange(moves, part.offset.size(), part.channel);
  if (part.conversion) parts.convert(*part.conversion);
  const auto repeats = selectors.subspan(source.shape.size());
  parts.for_each([&](Part found) {
    std::ranges::transform(found.offset, part.offset, found.offset.begin(), std::plus());
    found.selectors.insert(found.selectors.end(), repeats.begin(), repeats.end());
    emit(std::move(found));
  });
}

std::array<Part, 2> halves(const Part& part, const Selector& selector) {
  // Neither end of a selector is a gap.
  const std::int64_t middle = selector.length() / 2;
  return {narrow(part, selector, 0, middle).value_or(Part()),
          narrow(part, selector, middle, selector.length()).value_or(Part())};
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
  Shape shape = view.shape;
  std::vector<AxisQuery> queries = whole_axes(shape);
  queries[at] = AxisQuery(std::move(runs), static_cast<int>(at));
  shape[at] = length;
  return answer(view, std::move(queries), std::move(shape));
}

View crops(const View& view, std::int64_t count, ShapeView starts, ShapeView lengths,
           ConstBytes flips) {
  const std::size_t width = lengths.size();
  if (width > view.shape.size()) {
    fail(ErrorCode::index, "crops along {} axes, but the view has {}", width, view.shape.size());
  }
  Shape shape{count};
  std::vector<AxisQuery> queries;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const std::int64_t length = axis < width ? lengths[axis] : view.shape[axis];
    if (length == kCropIndex) {
      queries.emplace_back(Selector{.axis = Selector::kDropped});
      continue;
    }
    if (length < 0 || length > kMaxExtent) {
      fail(ErrorCode::invalid_argument, "a crop cannot be {} long", length);
    }
    queries.emplace_back(Selector{.count = length, .axis = static_cast<int>(shape.size())});
    shape.push_back(length);
  }
  check_rank(shape.size());
  Reindexer reindexer(view, std::move(queries), std::move(shape));
  // Some crops take from several parts.
  if (!reindexer.is_empty()) reindexer.reserve(count + (count / 4));
  for (std::int64_t row = 0; row < count; ++row) {
    for (std::size_t axis = 0; axis < width; ++axis) {
      const std::size_t at = (row * width) + axis;
      const std::int64_t length = std::abs(lengths[axis]);
      if (starts[at] < 0 || starts[at] > view.shape[axis] - length) {
        fail(ErrorCode::index,
             "the crop in row {} leaves the view: it takes {} from {} along axis {} of length {}",
             row, length, starts[at], axis, view.shape[axis]);
      }
      const bool flipped = !flips.empty() && flips[at] != 0;
      reindexer.query(axis).aim(flipped ? starts[at] + length - 1 : starts[at], flipped ? -1 : 1);
    }
    reindexer.origin(0) = row;
    reindexer.add();
  }
  return reindexer.finish();
}

// The shortest runs of old and of new axes that hold equally many elements belong together. The old
// ones are merged into the last of the new ones, from which the others are then split.
View reshape(View view, Shape shape) {
  complete_shape(shape, view);
  if (shape == view.shape) return view;
  if (std::ranges::count(shape, 0) > 0) {
    return {.shape = std::move(shape), .data_type = view.data_type};
  }
  if (shape.empty()) {
    return reindex(view, std::vector<Selector>(view.shape.size(), {.axis = Selector::kDropped}));
  }
  std::vector<AxisMove> moves(view.shape.size(), {.axis = 0});
  Shape merged(shape.size(), 1);
  std::vector<int> split_from(shape.size(), Selector::kDropped);
  std::size_t old = view.shape.size();
  for (auto next = static_cast<int>(shape.size()); next > 0;) {
    const int last = --next;
    for (std::int64_t size = shape[last]; size != merged[last];) {
      if (merged[last] < size) {
        moves[--old] = {.axis = last, .spacing = merged[last]};
        merged[last] *= view.shape[old];
      } else if (size *= shape[--next]; shape[next] > 1) {
        split_from[next] = last;
      }
    }
  }
  view.parts.rearrange(moves, shape.size());
  view.shape = std::move(merged);
  for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
    if (split_from[axis] == Selector::kDropped) continue;
    view = split(std::move(view), split_from[axis], axis, shape[axis]);
  }
  return view;
}

}  // namespace zj
