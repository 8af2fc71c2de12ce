#pragma once

#include <memory>

#include "store/file/file_changes.hpp"

namespace zj {

/// Stages a tree for the directory at `place`, whose lock the caller holds.
///
/// The swap is atomic where the file system can exchange two directories. Where it cannot, as on
/// NFS, or where the directory has to stay, as a mount point does, it takes several renames. The
/// names in `clearing.first` are then absent until the last.
std::unique_ptr<Staging> stage_tree(FilePlace place, const Clearing& clearing);

}  // namespace zj
