// Views of views: selecting again, ragged ranges, crops and reshaping.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "view/view.hpp"

namespace zj {

/// The length of a crop that takes one index and drops the axis.
inline constexpr std::int64_t kCropIndex = -1;

/// `selectors` are as for `resolve_selectors`.
View reindex(const View& view, std::vector<Selector> selectors);
/// As above, along one axis.
View reindex(const View& view, std::size_t axis, const Selector& selector);

/// Gives `emit` what a part is if `source` stands in for its array: parts of `source` in its place,
/// with its steps after theirs. Their channels use other bits than its own.
void substitute(const Part& part, const View& source, const std::function<void(Part)>& emit);
/// Divides a part by one of its selectors, which has several positions.
std::array<Part, 2> halves(const Part& part, const Selector& selector);

View ranges(const View& view, int axis, ShapeView starts, ShapeView stops);
/// As `zj_view_crops`. `flips` may be empty.
View crops(const View& view, std::int64_t count, ShapeView starts, ShapeView lengths,
           ConstBytes flips);
/// In C order. One length may be -1, which stands for the rest.
View reshape(View view, Shape shape);

}  // namespace zj
