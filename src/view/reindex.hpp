// Views of views: selecting again, ragged ranges and padding.
#pragma once

#include <cstdint>
#include <vector>

#include "view/view.hpp"

namespace zj {

/// The values are those of `zj_pad_mode`.
enum class PadMode : std::uint8_t { constant, edge, wrap, reflect, symmetric };

/// `selectors` are as for `resolve_selectors`.
View reindex(const View& view, std::vector<Selector> selectors);
/// As above, along one axis.
View reindex(const View& view, std::size_t axis, const Selector& selector);

View ranges(const View& view, int axis, ShapeView starts, ShapeView stops);
/// `value` is as `ArrayMetadata::fill_value`.
View pad(View view, ShapeView before, ShapeView after, PadMode mode,
         std::vector<std::uint8_t> value);

}  // namespace zj
