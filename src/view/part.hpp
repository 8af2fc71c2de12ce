// A part: what one array, or one constant, gives to a view.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/types.hpp"
#include "view/array.hpp"
#include "view/convert.hpp"

namespace zj {

/// `count` indices from `start`, for the consecutive positions from `position` on.
struct Run {
  std::int64_t position;
  std::int64_t start;
  std::int64_t count;
  /// What its first position adds to the channel.
  std::int64_t channel = 0;

  [[nodiscard]] std::int64_t end() const { return position + count; }
};

/// What ragged ranges, or a list of indices into a join, take from one part.
struct Runs {
  /// By position, from 0. There are several, and none is empty.
  std::vector<Run> items;
  /// Between the indices of a run, and between its channels.
  std::int64_t step = 1;
  std::int64_t channel_step = 0;
  /// Whether other parts fill positions between them.
  bool has_gaps = false;

  /// The one that has `position`.
  [[nodiscard]] const Run& at(std::int64_t position) const;
};

/// The indices taken along one dimension of an array: `runs`, `list`, or else `count` from `start`.
/// With `runs`, those two describe the range from the least index to the greatest.
struct Selector {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::shared_ptr<const Shape> list;
  /// The axis of the view that they run along, or `kDropped`.
  int axis = 0;
  std::shared_ptr<const Runs> runs;
  /// From one position to the next, along that axis. Only a reshape makes it more than 1, or lets
  /// several selectors run along one axis.
  std::int64_t spacing = 1;
  /// What each position adds to the channel, beside what `runs` add.
  std::int64_t channel_step = 0;

  static constexpr int kDropped = -1;

  [[nodiscard]] std::int64_t at(std::int64_t i) const {
    return list ? (*list)[i] : start + (i * step);
  }
  /// As `at`, but it follows `runs`, one of which must have the position.
  [[nodiscard]] std::int64_t index_of(std::int64_t position) const;
  /// What a position adds to the channel.
  [[nodiscard]] std::int64_t channel_of(std::int64_t position) const;
  /// Its positions, with any gaps.
  [[nodiscard]] std::int64_t length() const { return runs ? runs->items.back().end() : count; }

  /// Evenly spaced indices become a slice, which is placed faster.
  static Selector from_list(Shape list);
};

/// Single elements of an array, in C order of `shape`.
struct Points {
  Shape shape;
  /// One list per dimension of the array.
  std::vector<Shape> coordinates;
};

struct Masked;
class SparseMatrix;

/// One value that stands in for an array, as padding does.
struct Constant {
  DataType data_type;
  /// As `ArrayMetadata::fill_value`.
  std::vector<std::uint8_t> value;
  /// Of the array that it stands in for.
  std::size_t rank = 0;
  /// Unless null, the part's two selectors index this matrix, and `value` is only its zero.
  std::shared_ptr<const SparseMatrix> sparse;
  /// Unless null, the part's selectors index this view, and there is no `value`.
  std::shared_ptr<const Masked> masked;
};

/// What happens to each element between its chunk and the destination.
struct Conversion {
  std::vector<Step> steps;
  /// What the steps look up in host memory. The device needs copies of these.
  std::vector<HeldValues> tables;
  /// The arrays in GPU memory that they look up where they lie.
  std::vector<std::shared_ptr<const Array>> device_tables;
  /// Of an element after the last step.
  std::uint32_t size = 0;
  /// How many of a channel's bits those lookups use.
  std::uint32_t channel_bits = 0;
  /// The length of the longest chain of masks that have to be read for the part: each applies to
  /// the result of the one before, or is that result.
  std::uint32_t mask_depth = 0;
};

/// A box of a view that one array, or one constant, fills, but for the gaps that its selectors
/// leave.
struct Part {
  std::shared_ptr<const Array> array;
  std::shared_ptr<const Constant> constant;
  /// Where the box starts in the view. It is 1 long on each axis that no selector runs along.
  Shape offset;
  /// One per dimension of the array, or of the shape of `points`. Any further ones select nothing,
  /// and repeat the part along their axes.
  std::vector<Selector> selectors;
  std::shared_ptr<const Points> points;
  /// Null where elements are copied as they are.
  std::shared_ptr<const Conversion> conversion;
  /// Of its first element. See `Lookup`.
  std::int64_t channel = 0;

  /// How many of `selectors` do select.
  [[nodiscard]] std::size_t rank() const;
  [[nodiscard]] std::int64_t extent(int axis) const;
};

}  // namespace zj
