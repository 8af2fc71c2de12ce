#pragma once

#include <span>

#include "plan/selection.hpp"

namespace zj {

/// The least and the greatest index along each dimension.
struct Bounds {
  Shape first;
  Shape last;

  /// Of the elements of an array that some selections take. There must be one.
  static Bounds of(std::span<const Selection> selections);

  /// Of the whole chunks that hold these elements.
  [[nodiscard]] Bounds widened(const ChunkGrid& grid) const;
  /// Bounds of another rank are those of another array in the same place, and always overlap.
  [[nodiscard]] bool overlaps(const Bounds& other) const;
  [[nodiscard]] bool contains(const Bounds& other) const;
};

}  // namespace zj
