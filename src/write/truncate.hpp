#pragma once

#include <memory>

#include "write/writer.hpp"

namespace zj {

/// Erases what `array` holds outside `shape`, and waits. Chunks on the new edge are rewritten, so
/// that growing the array again shows the fill value.
void truncate(Writer& writer, const std::shared_ptr<const Array>& array, ShapeView shape);

}  // namespace zj
