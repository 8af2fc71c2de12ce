#pragma once

#include <vector>

#include "format/extension.hpp"

namespace zj {

/// Replaces virtual-tiff's `ChunkyCodec` by a transpose and `bytes`, which keeps its name as its
/// `v2_id`.
std::vector<Extension> without_chunky(const std::vector<Extension>& codecs);

}  // namespace zj
