// What the process is given to work with.
#pragma once

#include <string>

namespace zj {

/// Empty if it is not set, or in a program that runs with privileges beyond its user's.
std::string environment(const char* name);

}  // namespace zj
