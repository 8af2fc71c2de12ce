#include "plan/bounds.hpp"

#include <algorithm>

namespace zj {

Bounds Bounds::of(std::span<const Selection> selections) {
  const Selection& front = selections.front();
  const std::size_t rank =
      front.points != nullptr ? front.points->coordinates.size() : front.axes.size();
  Bounds bounds{.first = Shape(rank, INT64_MAX), .last = Shape(rank, 0)};
  const auto include = [&](std::size_t d, std::int64_t least, std::int64_t most) {
    bounds.first[d] = std::min(bounds.first[d], least);
    bounds.last[d] = std::max(bounds.last[d], most);
  };
  for (const Selection& selection : selections) {
    for (std::size_t d = 0; d < rank; ++d) {
      if (selection.points != nullptr) {
        for (const Pick& point : selection.chosen) {
          const std::int64_t index = selection.points->coordinates[d][point.source];
          include(d, index, index);
        }
      } else {
        include(d, selection.axes[d].front(), selection.axes[d].back());
      }
    }
  }
  return bounds;
}

Bounds Bounds::widened(const ChunkGrid& grid) const {
  Bounds whole = *this;
  for (std::size_t d = 0; d < first.size(); ++d) {
    const GridAxis& axis = grid.axes[d];
    const std::int64_t chunk = axis.chunk_of(last[d]);
    whole.first[d] = axis.start(axis.chunk_of(first[d]));
    whole.last[d] = axis.start(chunk) + axis.length(chunk) - 1;
  }
  return whole;
}

bool Bounds::overlaps(const Bounds& other) const {
  if (first.size() != other.first.size()) return true;
  for (std::size_t d = 0; d < first.size(); ++d) {
    if (last[d] < other.first[d] || other.last[d] < first[d]) return false;
  }
  return true;
}

bool Bounds::contains(const Bounds& other) const {
  return std::ranges::equal(first, other.first, std::less_equal()) &&
         std::ranges::equal(last, other.last, std::greater_equal());
}

}  // namespace zj
