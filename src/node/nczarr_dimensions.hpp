#pragma once

#include <memory>
#include <string>

#include "format/metadata.hpp"
#include "store/store.hpp"

namespace zj {

/// Carries the lengths that a resize has changed into the groups that define the dimensions, if
/// the array at `path` has NCZarr's metadata. netCDF-C opens no dataset in which they disagree.
void store_nczarr_lengths(const std::shared_ptr<Store>& store, const std::string& path,
                          const NodeMetadata& array, ShapeView old_shape, ShapeView shape);

}  // namespace zj
