// cuFile's settings. They belong to the process, and take effect when the driver opens.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "gpu/cufile/abi.hpp"

namespace zj::cufile {

struct Parameter {
  enum Kind : std::uint8_t { size, flag, text };

  /// That of its CUFILE_PARAM_ constant, in lower case. It ends in a NUL.
  std::string_view name;
  Kind kind;
  int number;
};

std::span<const Parameter> parameters();

/// Values are text: a decimal number, "true" or "false", or a string. A closed driver knows no
/// defaults, so it is opened for a moment to read one.
std::string get_parameter(std::string_view name);
/// The value holds for every later opening of the driver. Throws while that is open.
void set_parameter(std::string_view name, const std::string& value);
std::pair<std::size_t, std::size_t> parameter_range(std::string_view name);
/// What `set_parameter` was last given, or nothing. It loads no library.
std::string chosen_parameter(std::string_view name);
/// Before the driver opens, since it forgets them each time.
void stage_parameters(const abi::Calls& calls);

/// These open the driver.
abi::Properties properties();
std::size_t bar_size_kib(int device);

}  // namespace zj::cufile
