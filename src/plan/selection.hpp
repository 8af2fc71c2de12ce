#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "plan/addressing.hpp"
#include "view/view.hpp"

namespace zj {

/// `count` evenly spaced indices.
struct PickRun {
  Pick first;
  std::int64_t count;
};

/// Ascending indices along one dimension of an array, each with its offset in the destination:
/// `picks` or `runs` where there are any, or else `count` from `start`.
struct AxisSelection {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::int64_t destination_stride = 0;
  std::int64_t channel_stride = 0;
  std::span<const Pick> picks;
  /// By their first indices. They may overlap, and they have the step and the strides above. Only
  /// their indices from `start`, which is one of them, up to `start + count` are selected.
  std::span<const PickRun> runs;

  [[nodiscard]] std::int64_t front() const { return picks.empty() ? start : picks.front().source; }
  /// No index is greater.
  [[nodiscard]] std::int64_t back() const {
    return picks.empty() ? start + ((count - 1) * (runs.empty() ? step : 1)) : picks.back().source;
  }
  /// What is selected of one of `runs`. Its count may be 0.
  [[nodiscard]] PickRun clipped(const PickRun& run) const;
  /// Removes and returns the indices that are less than `length` beyond the first.
  AxisSelection take(std::int64_t length);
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

/// A write takes values from the "destination", and only the last for an element named twice. Its
/// selections are in the order of their parts' places in the view.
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

  /// `view` must outlive this, and no part of it is `Masked`. `strides` are in bytes.
  BoundView(const View& view, std::uint8_t* destination, ShapeView strides,
            Direction direction = Direction::read);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// The arrays in GPU memory that it places or looks up.
  [[nodiscard]] std::vector<const Array*> device_arrays() const;

  /// Adds another view with a destination of its own, on the same terms.
  void add(const View& view, std::uint8_t* destination, ShapeView strides);
  /// Removes and returns the entries of sparse matrices, which go on borrowing their lists.
  std::vector<Entry> take_sparse();

 private:
  /// Some of the indices that a part takes along one dimension, and where the first of them goes.
  struct BoundAxis {
    AxisSelection indices;
    std::int64_t destination = 0;
    std::int64_t channel = 0;
  };

  /// Binds a part at each position of its selectors from `first` on, which repeat it. `start` has
  /// the address, the channel and the conversion of its first element.
  void bind_repeats(const Part& part, std::size_t first, ShapeView strides, const Selection& start,
                    std::vector<Selection>& selections);
  /// Adds a selection for each combination of the part's `axes_`.
  void bind_outer(const Part& part, ShapeView strides, const Selection& start,
                  std::vector<Selection>& selections);
  /// Adds what makes up `selector` to `axes_`. The dimensions before this one take `outer` indices
  /// together.
  void bind_axis(const Selector& selector, std::int64_t stride, double outer);
  /// Adds `runs`, which are spaced as `spacing` says, to `axes_`.
  void bind_runs(AxisSelection spacing, std::vector<PickRun> runs);
  std::span<const Pick> bind_points(const Part& part, ShapeView strides);

  Direction direction_;
  std::deque<std::vector<Pick>> lists_;
  std::vector<std::vector<PickRun>> runs_;
  std::vector<std::shared_ptr<const Conversion>> conversions_;
  std::vector<Entry> entries_;
  /// Scratch for `bind_outer`.
  std::vector<BoundAxis> axes_;
};

}  // namespace zj
