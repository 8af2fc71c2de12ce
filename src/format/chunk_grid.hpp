#pragma once

#include <cstdint>
#include <vector>

#include "base/types.hpp"

namespace zj {

/// How one dimension is cut into chunks. The last chunk may reach past the array's edge.
class GridAxis {
 public:
  /// Chunks of one length, without end.
  explicit GridAxis(std::int64_t length);

  /// The chunk that holds `index`, which lies inside the array.
  [[nodiscard]] std::int64_t chunk_of(std::int64_t index) const;
  [[nodiscard]] std::int64_t start(std::int64_t chunk) const;
  [[nodiscard]] std::int64_t length(std::int64_t chunk) const;
};

struct ChunkGrid {
  std::vector<GridAxis> axes;
  /// False for a rectilinear grid.
  bool regular = true;
};

}  // namespace zj
