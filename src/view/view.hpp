#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "view/parts.hpp"

namespace zj {

/// What to read. The parts cover it exactly, and all indices are inside their arrays.
struct View {
  Shape shape;
  DataType data_type;
  Parts parts;
};

/// A view under masks that have to be read. It stands in for an array, so operations only change
/// the selectors of a part, and a read applies those to the values and to the masks.
///
/// The part's conversion has a `where` step without a table for each of the masks, in their order.
struct Masked {
  View values;
  /// Of one shape, which broadcasts to that of the values.
  std::vector<std::shared_ptr<const View>> masks;
};

/// A shape as an error message shows it.
std::string shape_text(ShapeView shape);

/// Throws `unsupported` unless a view may have so many dimensions.
void check_rank(std::size_t rank);

/// With elements of `item_size` bytes. Throws `unsupported` for 2^63 or more.
std::int64_t byte_size(const View& view, std::size_t item_size);

/// Throws `index` unless `axis`, which may count from the end, is one of `rank`.
std::size_t wrap_axis(int axis, std::size_t rank);

/// Checks an outer selection from `shape`, completes it, and numbers the axes of the result, whose
/// shape it returns. Of each selector's `axis`, only `kDropped` matters. Negative indices, alone or
/// in a list, count from the end.
Shape resolve_selectors(std::vector<Selector>& selectors, ShapeView shape);

View select(std::shared_ptr<const Array> array, std::vector<Selector> selectors);
View select_points(std::shared_ptr<const Array> array, Points points);

View stack(std::span<const View* const> views, int axis);
View concat(std::span<const View* const> views, int axis);
/// As above, for views that are made only to be joined.
View concat(std::span<const View> views, int axis);
View transpose(View view, std::span<const int> axes);
/// Throws unless NumPy would broadcast `from` to `to`. `what` names the first in the error.
void check_broadcast(ShapeView from, ShapeView to, const char* what);
/// As in NumPy. `what` names the view in an error.
View broadcast(View view, ShapeView shape, const char* what);

}  // namespace zj
