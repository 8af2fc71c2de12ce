#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/types.hpp"

namespace zj {

/// The longest dimension or chunk edge, and the most bytes in a decoded chunk or shard. The sum of
/// two such numbers fits in 64 signed bits.
inline constexpr std::int64_t kMaxExtent = (std::int64_t{1} << 62) - 1;

/// How one dimension is cut into chunks. The last chunk may reach past the array's edge.
class GridAxis {
 public:
  /// `count` consecutive chunks of one length. Both are positive.
  struct Run {
    std::int64_t length;
    std::int64_t count;
  };

  /// Chunks of one length, without end.
  explicit GridAxis(std::int64_t length) : length_(length) {}
  /// Throws `metadata` unless the runs cover `extent`.
  GridAxis(std::span<const Run> runs, std::int64_t extent);

  /// The chunk that holds `index`, which lies inside the array.
  [[nodiscard]] std::int64_t chunk_of(std::int64_t index) const {
    if (segments_.empty()) return index / length_;
    const Segment& segment = segment_of(&Segment::start, index);
    return segment.chunk + ((index - segment.start) / segment.length);
  }
  [[nodiscard]] std::int64_t start(std::int64_t chunk) const {
    if (segments_.empty()) return chunk * length_;
    const Segment& segment = segment_of(&Segment::chunk, chunk);
    return segment.start + ((chunk - segment.chunk) * segment.length);
  }
  [[nodiscard]] std::int64_t length(std::int64_t chunk) const {
    return segments_.empty() ? length_ : segment_of(&Segment::chunk, chunk).length;
  }

  /// How many chunks cover an array of this length.
  [[nodiscard]] std::int64_t count(std::int64_t extent) const {
    return extent > 0 ? chunk_of(extent - 1) + 1 : 0;
  }
  /// Those chunks, of which the last is cut at the array's edge. Neighbours differ in length.
  [[nodiscard]] std::vector<Run> runs(std::int64_t extent) const;
  [[nodiscard]] std::int64_t longest() const { return length_; }
  /// The greatest common divisor of the chunks' lengths.
  [[nodiscard]] std::int64_t granule() const;
  /// Whether both cut an array of this length, which both cover, into the same chunks.
  [[nodiscard]] bool agrees_with(const GridAxis& other, std::int64_t extent) const;

 private:
  /// A run, by the number and the start of its first chunk.
  struct Segment {
    std::int64_t chunk;
    std::int64_t start;
    std::int64_t length;
  };

  [[nodiscard]] const Segment& segment_of(std::int64_t Segment::* member, std::int64_t value) const;

  /// The longest chunk.
  std::int64_t length_ = 1;
  /// Empty where all chunks have one length.
  std::vector<Segment> segments_;
};

struct ChunkGrid {
  std::vector<GridAxis> axes;
  /// False for a rectilinear grid.
  bool regular = true;
};

class Json;

/// Throws `invalid_argument` unless an array can have the lengths that a caller gives.
void check_lengths(ShapeView shape);
/// Parses the list of extents `object[key]`, none of them negative. One may stand alone.
Shape parse_shape(const Json& object, const char* key);
/// A chunk may have length 0 only where the array has.
ChunkGrid regular_grid(ShapeView chunk_shape, ShapeView shape);
/// A v3 `chunk_grid` under its right name. zarr-python 3.2 called it "regular" if any dimension had
/// one length, though others listed theirs.
Json standard_grid(const Json& json);
/// Parses a v3 `chunk_grid`.
ChunkGrid parse_chunk_grid(const Json& json, ShapeView shape);

}  // namespace zj
