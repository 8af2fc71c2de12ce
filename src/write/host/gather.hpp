#pragma once

#include "write/assignment.hpp"
#include "write/leaf_write.hpp"

namespace zj {

/// Completes a leaf's `elements` from a source in host memory. A `stored` background is there.
void gather_on_host(const Assignment& assignment, const LeafWrite& leaf, Bytes elements);

}  // namespace zj
