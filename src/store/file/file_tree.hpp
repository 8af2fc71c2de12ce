// Whole directories of the directory store. `Store` gives the contracts.
#pragma once

#include <string>
#include <vector>

#include "store/file/file_changes.hpp"

namespace zj {

std::vector<std::string> sample_tree(const std::string& path, std::size_t most);
bool walk_tree(const std::string& path, const KeyVisitor& visit);
void clear_tree(const FilePlace& place, const Clearing& clearing);

}  // namespace zj
