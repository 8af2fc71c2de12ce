#pragma once

#include "write/assignment.hpp"
#include "write/leaf_write.hpp"

namespace zj {

/// Encodes a leaf's gathered `elements`, in which the result may lie. Throws `invalid_argument` for
/// a value that a filter cannot store, unless that is the fill value where the write gives none.
Encoded encode_leaf(const Assignment& assignment, const LeafWrite& leaf, Bytes elements);

}  // namespace zj
