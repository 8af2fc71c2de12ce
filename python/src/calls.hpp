// The queue of calls that Python code answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "bindings.hpp"

namespace zarrjet::python {

struct Call {
  std::uint64_t provider = 0;
  const char* operation = nullptr;
  std::string key{};
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::span<const std::byte> value{};
  std::uint64_t ticket = 0;
};

/// Takes the reply, if there is one. It needs no GIL.
void post(Call call, Reply* reply);

}  // namespace zarrjet::python
