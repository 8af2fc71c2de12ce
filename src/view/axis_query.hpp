#pragma once

#include <vector>

#include "base/lazy.hpp"
#include "view/box_tree.hpp"
#include "view/part.hpp"

namespace zj {

/// What a selection wants along one axis of a view: runs of its indices, each with its position in
/// the result. It finds those in an interval without looking at the others.
class AxisQuery {
 public:
  /// `selector` is resolved. The channels of its `runs` count, and its own `channel_step` does not.
  explicit AxisQuery(const Selector& selector);
  /// None of `ranges` is empty.
  AxisQuery(std::vector<Run> ranges, int axis);

  /// Between the indices of a run.
  [[nodiscard]] std::int64_t step() const { return step_; }
  /// Between its channels.
  [[nodiscard]] std::int64_t channel_step() const { return channel_step_; }
  /// Of the result, or `Selector::kDropped`.
  [[nodiscard]] int axis() const { return axis_; }
  [[nodiscard]] bool is_list() const { return is_list_; }

  /// Around the indices that it wants.
  [[nodiscard]] Interval bounds() const { return bounds_; }
  /// Whether it wants each index within those.
  [[nodiscard]] bool is_dense() const { return runs_.empty() && (step_ == 1 || step_ == -1); }
  /// Whether it wants all of `interval`, once and in order.
  [[nodiscard]] bool only_shifts(Interval interval) const {
    return runs_.empty() && step_ == 1 && bounds_.low <= interval.low &&
           interval.high <= bounds_.high;
  }

  /// Gives a slice another start and step.
  void aim(std::int64_t start, std::int64_t step);

  [[nodiscard]] bool touches(Interval interval) const;
  /// Adds the pieces of its runs that lie in `interval` to `pieces`, in any order.
  void clip(Interval interval, std::vector<Run>& pieces) const;

 private:
  void set_runs(std::vector<Run> runs);
  /// Around the indices of a run that is not empty.
  [[nodiscard]] Interval around(const Run& run) const;
  [[nodiscard]] bool covers(Interval interval) const {
    return interval.low <= bounds_.low && bounds_.high <= interval.high;
  }
  /// It is empty if the run misses the interval.
  [[nodiscard]] Run clipped(const Run& run, Interval interval) const;
  /// As `BoxTree::find`, for `runs_`.
  template <class Found>
  bool find(Interval interval, Found found) const;

  std::int64_t step_ = 1;
  std::int64_t channel_step_ = 0;
  int axis_;
  bool is_list_ = false;
  /// What is wanted if there are no `runs_`.
  Run slice_{};
  std::vector<Run> runs_;
  Interval bounds_{.low = INT64_MAX, .high = 0};
  Lazy<BoxTree> tree_;
};

}  // namespace zj
