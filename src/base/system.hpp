// What the process is given to work with.
#pragma once

#include <cstddef>
#include <string>

namespace zj {

/// Empty if it is not set, or in a program that runs with privileges beyond its user's.
std::string environment(const char* name);

/// The cores that this process may use, by its affinity and its container's quota. At least 1.
std::size_t usable_cores();

/// How many descriptors open files, or connections, may take. Most are left to the application.
std::size_t descriptor_share();

}  // namespace zj
