#pragma once

#include "context/context.hpp"
#include "zarrjet.h"

namespace zj {

/// Checks a caller's options.
ContextOptions context_options(const zj_context_options* options);

}  // namespace zj
