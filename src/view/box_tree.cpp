#include "view/box_tree.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/portable.hpp"

namespace zj {

BoxTree::BoxTree(std::vector<Interval> boxes, std::size_t rank)
    : rank_(rank),
      boxes_(std::move(boxes)),
      order_(boxes_.size() / rank),
      nodes_(2 * std::bit_ceil(ceil_div(order_.size(), kLeafSize)) * rank) {
  std::iota(order_.begin(), order_.end(), 0);
  if (!order_.empty()) build(0, order_);
}

// Each level of the recursion halves the boxes.
void BoxTree::build(std::size_t node, std::span<std::size_t> numbers) {
  // It splits the axis along which the most boxes of average length lie side by side.
  std::size_t widest = 0;
  double most = 0;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    Interval around = box_in(boxes_, numbers.front())[axis];
    double lengths = 1;
    for (const std::size_t number : numbers) {
      const auto [low, high] = boxes_[(number * rank_) + axis];
      around = {.low = std::min(around.low, low), .high = std::max(around.high, high)};
      lengths += static_cast<double>(high - low);
    }
    nodes_[(node * rank_) + axis] = around;
    if (const double across = static_cast<double>(around.high - around.low) / lengths;
        across > most) {
      most = across;
      widest = axis;
    }
  }
  if (numbers.size() <= kLeafSize) return;
  const std::size_t half = numbers.size() / 2;
  std::ranges::nth_element(numbers, numbers.subspan(half).begin(), {}, [&](std::size_t number) {
    return boxes_[(number * rank_) + widest].low;
  });
  build((2 * node) + 1, numbers.first(half));
  build((2 * node) + 2, numbers.subspan(half));
}

}  // namespace zj
