#pragma once

#include "node/node.hpp"
#include "zarrjet.h"

namespace zj {

/// Checks a caller's options.
OpenOptions open_options(const zj_open_options& given);

}  // namespace zj
