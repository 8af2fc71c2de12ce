#pragma once

#include <cstdint>
#include <span>

#include "view/view.hpp"

namespace zj {

/// Converts `values` in place. `channels` has one entry for each, and may be null for casts alone.
/// Throws `invalid_argument` for a value that does not fit a checked cast.
void convert_on_host(const Conversion& conversion, std::span<std::uint64_t> values,
                     const std::int64_t* channels);

}  // namespace zj
