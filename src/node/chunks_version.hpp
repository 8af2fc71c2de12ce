#pragma once

#include <string>

#include "node/node.hpp"

namespace zj {

/// As zj_array_chunks_version.
std::string chunks_version(const Node& array);

}  // namespace zj
