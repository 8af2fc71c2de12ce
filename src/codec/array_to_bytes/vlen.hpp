#pragma once

#include <cstring>
#include <string_view>

#include "base/types.hpp"
#include "format/data_type.hpp"

namespace zj {

/// The variable-length element at byte `offset` of a decoded chunk, which may have any alignment.
inline std::string_view string_at(ConstBytes elements, std::size_t offset) {
  StringRef string{};
  std::memcpy(&string, &elements[offset], sizeof string);
  return {string.data, string.size};
}

}  // namespace zj
