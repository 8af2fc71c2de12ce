// A bounding volume hierarchy: finds the boxes that a selection touches, and skips the others.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace zj {

/// The indices from `low` up to `high`, exclusive.
struct Interval {
  std::int64_t low;
  std::int64_t high;
};

/// An interval for each axis.
using BoxView = std::span<const Interval>;

class BoxTree {
 public:
  /// `boxes` holds `rank` intervals for each box, and `rank` is at least 1.
  BoxTree(std::vector<Interval> boxes, std::size_t rank);

  /// Calls `found` with the number of each box that `touches`, until it returns true, and returns
  /// whether it did. What touches a box must touch any box around it.
  template <class Touches, class Found>
  bool find(const Touches& touches, const Found& found) const {
    return !order_.empty() && find(touches, found, 0, order_);
  }

 private:
  static constexpr std::size_t kLeafSize = 8;

  // NOLINTBEGIN(misc-no-recursion): each level halves the boxes
  template <class Touches, class Found>
  bool find(const Touches& touches, const Found& found, std::size_t node,
            std::span<const std::size_t> numbers) const {
    if (!touches(box_in(nodes_, node))) return false;
    if (numbers.size() > kLeafSize) {
      const std::size_t half = numbers.size() / 2;
      return find(touches, found, (2 * node) + 1, numbers.first(half)) ||
             find(touches, found, (2 * node) + 2, numbers.subspan(half));
    }
    for (const std::size_t number : numbers) {  // NOLINT(readability-use-anyofallof)
      if (touches(box_in(boxes_, number)) && found(number)) return true;
    }
    return false;
  }
  // NOLINTEND(misc-no-recursion)

  void build(std::size_t node, std::span<std::size_t> numbers);
  [[nodiscard]] BoxView box_in(BoxView boxes, std::size_t number) const {
    return boxes.subspan(number * rank_, rank_);
  }

  std::size_t rank_;
  std::vector<Interval> boxes_;
  /// The numbers of the boxes, such that each node has a stretch of them.
  std::vector<std::size_t> order_;
  /// The box around each node's. The children of node n are 2n + 1 and 2n + 2.
  std::vector<Interval> nodes_;
};

}  // namespace zj
