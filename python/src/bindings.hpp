// What the parts of zarrjet._native share. zarrjet/_native/ describes the module.
#pragma once

#include <nanobind/nanobind.h>
#include <zarrjet.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace zarrjet::python {

namespace nb = nanobind;

void bind_buffer(nb::module_& module);
void bind_context(nb::module_& module);
void bind_cufile(nb::module_& module);
void bind_cufile_stats(nb::module_& module);
void bind_keys(nb::module_& module);
void bind_node(nb::module_& module);
void bind_store(nb::module_& module);
void bind_view(nb::module_& module);
void hook_into_codecs();

nb::tuple to_tuple(std::span<const std::int64_t> values);

inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// Addresses and stream handles cross into Python as integers.
inline void* to_pointer(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// An entry in the queue of calls that Python code answers.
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

/// Where a node is opened or created, and how. It keeps its credentials and its store alive.
struct Target {
  std::string path;
  OpenOptions options;
};

/// Makes SIGTERM wait for this process's pending writes before it ends the process, unless the
/// signal has a handler or is ignored. That works whatever Python's main thread is doing.
void finish_writes_on_sigterm();

}  // namespace zarrjet::python
