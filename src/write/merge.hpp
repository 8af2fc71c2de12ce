#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "read/engine.hpp"
#include "write/assignment.hpp"
#include "write/leaf_write.hpp"

namespace zj {

/// Reads the leaves whose background is `stored` into their slots at `elements`, which is memory on
/// the source's side. The result owns any strings that were read.
///
/// A damaged leaf that a write replaces gets the fill value as its background instead. If an
/// object has been replaced meanwhile, this reads the new version, and its commit then fails.
std::vector<std::shared_ptr<Request>> read_backgrounds(Engine& engine, const Assignment& assignment,
                                                       LeafGroup& group, std::uint8_t* elements);

}  // namespace zj
