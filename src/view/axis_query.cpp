#include "view/axis_query.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace zj {

AxisQuery::AxisQuery(const Selector& selector)
    : step_(selector.list ? 1 : selector.step), axis_(selector.axis), is_list_(selector.list) {
  if (selector.runs) {
    step_ = selector.runs->step;
    channel_step_ = selector.runs->channel_step;
    set_runs(selector.runs->items);
    return;
  }
  if (!is_list_) {
    slice_.count = selector.count;
    aim(selector.start, selector.step);
    return;
  }
  std::vector<Run> runs;
  runs.reserve(selector.count);
  for (const std::int64_t index : *selector.list) {
    runs.push_back({.position = std::ssize(runs), .start = index, .count = 1});
  }
  set_runs(std::move(runs));
}

AxisQuery::AxisQuery(std::vector<Run> ranges, int axis) : axis_(axis) {
  set_runs(std::move(ranges));
}

void AxisQuery::aim(std::int64_t start, std::int64_t step) {
  slice_.start = start;
  step_ = slice_.count > 1 ? step : 1;
  if (slice_.count > 0) bounds_ = around(slice_);
}

Interval AxisQuery::around(const Run& run) const {
  const std::int64_t last = run.start + ((run.count - 1) * step_);
  return {.low = std::min(run.start, last), .high = std::max(run.start, last) + 1};
}

void AxisQuery::set_runs(std::vector<Run> runs) {
  runs_ = std::move(runs);
  for (const Run& run : runs_) {
    const auto [low, high] = around(run);
    bounds_ = {.low = std::min(bounds_.low, low), .high = std::max(bounds_.high, high)};
  }
}

Run AxisQuery::clipped(const Run& run, Interval interval) const {
  // How far the interval's nearer end lies ahead of the first index.
  const std::int64_t ahead = step_ > 0 ? interval.low - run.start : run.start - (interval.high - 1);
  const auto count_before = [&](std::int64_t distance) {
    distance = std::max<std::int64_t>(distance, 0);
    return std::min(run.count, step_ == 1 ? distance : ceil_div(distance, std::abs(step_)));
  };
  const std::int64_t first = count_before(ahead);
  const std::int64_t last = count_before(ahead + (interval.high - interval.low));
  if (first == last) return {};
  return {.position = run.position + first,
          .start = run.start + (first * step_),
          .count = last - first,
          .channel = run.channel + (first * channel_step_)};
}

template <class Found>
bool AxisQuery::find(Interval interval, Found found) const {
  // A view of one part needs no tree.
  if (covers(interval)) return std::ranges::any_of(runs_, found);
  if (interval.high <= std::max(interval.low, bounds_.low) || bounds_.high <= interval.low) {
    return false;
  }
  const BoxTree& tree = tree_.get([this] {
    std::vector<Interval> boxes;
    boxes.reserve(runs_.size());
    for (const Run& run : runs_) boxes.push_back(around(run));
    return BoxTree(std::move(boxes), 1);
  });
  return tree.find(
      [&](BoxView box) { return box[0].low < interval.high && interval.low < box[0].high; },
      [&](std::size_t number) { return found(runs_[number]); });
}

bool AxisQuery::touches(Interval interval) const {
  if (runs_.empty()) return clipped(slice_, interval).count > 0;
  return find(interval, [](const Run&) { return true; });
}

void AxisQuery::clip(Interval interval, std::vector<Run>& pieces) const {
  const auto add = [&](const Run& run) {
    if (const Run piece = clipped(run, interval); piece.count > 0) pieces.push_back(piece);
    return false;
  };
  if (runs_.empty()) {
    add(slice_);
  } else {
    if (covers(interval)) pieces.reserve(pieces.size() + runs_.size());
    find(interval, add);
  }
}

}  // namespace zj
