#pragma once

#include <cstdint>

#include "plan/units.hpp"

namespace zj {

/// Copies a share's elements to host memory, in native byte order. `decoded` holds the chunk's
/// decoded bytes from `offset` on.
void place_on_host(const Leaf& leaf, const Share& share, const std::uint8_t* decoded,
                   std::uint64_t offset);

}  // namespace zj
