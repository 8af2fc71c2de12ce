#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "format/data_type.hpp"
#include "format/extension.hpp"
#include "format/json.hpp"

namespace zj {

/// A codec that the user has asked for in a new array, however it was spelled.
struct NewCodec {
  /// Without the prefix "numcodecs.".
  std::string name;
  Json configuration;
  /// Whether it was given as a codec of numcodecs, whose defaults differ.
  bool numcodecs = false;
  int zarr_format = 3;
  /// The v2 dtypes of its input and output.
  Json takes;
  Json gives;

  [[nodiscard]] std::int64_t element_size() const {
    return static_cast<std::int64_t>(parse_dtype(takes).type.size);
  }
  /// Throws if the configuration has another member.
  void allow(std::initializer_list<std::string_view> members) const {
    check_members(configuration, "the codec " + quote(name), members);
  }
  void fall_back(std::string_view key, Json value) {
    if (configuration[key].is_null()) configuration.edit(key) = std::move(value);
  }
};

}  // namespace zj
