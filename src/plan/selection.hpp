#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "plan/addressing.hpp"
#include "plan/view.hpp"

namespace zj {

/// Ascending indices along one dimension of an array, each with its offset in the destination:
/// `picks` where there are any, or else `count` from `start`.
struct AxisSelection {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::int64_t destination_stride = 0;
  std::int64_t channel_stride = 0;
  std::span<const Pick> picks;
};

/// Some elements of an array and their addresses in the destination. It is never empty, and it
/// borrows its lists.
struct Selection {
  std::uint8_t* destination = nullptr;
  std::int64_t channel = 0;
  const Conversion* conversion = nullptr;
  /// One per dimension of the array, unless there are `points`.
  std::vector<AxisSelection> axes;
  const Points* points = nullptr;
  /// For each selected point, its number in `points` and its offset in the destination.
  std::span<const Pick> chosen;
};

/// A write takes values from the "destination", and only the last for an element named twice.
enum class Direction : std::uint8_t { read, write };

/// The parts of a view, tied to a destination and gathered by array.
class BoundView {
 public:
  struct Entry {
    /// One of these is null.
    const Array* array;
    const Constant* constant;
    std::vector<Selection> selections;
  };

  /// `view` must outlive this. `strides` are in bytes.
  BoundView(const View& view, std::uint8_t* destination, ShapeView strides,
            Direction direction = Direction::read);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  Selection bind_outer(const Part& part, ShapeView strides);
  Selection bind_points(const Part& part, ShapeView strides);

  Direction direction_;
  std::deque<std::vector<Pick>> lists_;
  std::vector<Entry> entries_;
};

}  // namespace zj
