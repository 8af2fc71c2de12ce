// Whole directories of the directory store. `Store` gives the contracts.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/file/file_changes.hpp"

namespace zj {

std::vector<std::string> sample_tree(const std::string& path, std::size_t most);
bool walk_tree(const std::string& path, const KeyVisitor& visit);
void clear_tree(const FilePlace& place, const Clearing& clearing);

/// Stages a tree for the directory at `place`, whose lock the caller holds.
///
/// The swap is atomic where the file system can exchange two directories. Where it cannot, as on
/// NFS, or where the directory has to stay, as a mount point does, it takes several renames. The
/// names in `clearing.first` are then absent until the last.
std::unique_ptr<Staging> stage_tree(FilePlace place, const Clearing& clearing);

}  // namespace zj
