#pragma once

#include <string>

#include "bindings.hpp"

namespace zarrjet::python {

/// Where a node is opened or created, and how. It keeps its credentials and its store alive.
struct Target {
  std::string path;
  OpenOptions options;
};

}  // namespace zarrjet::python
