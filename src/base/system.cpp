#include "base/system.hpp"

#include <cstdlib>

namespace zj {

std::string environment(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace zj
