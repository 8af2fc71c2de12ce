#include <nanobind/stl/string_view.h>

#include <cstring>
#include <exception>

#include "bindings.hpp"
#include "gil.hpp"

namespace zarrjet::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object types = nb::module_::import_("zarrjet.errors").attr("_BY_STATUS");
    const nb::object type = types[nb::int_(static_cast<int>(error.status()))];
    // A message may quote a file name or stored bytes that are not UTF-8.
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
        error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "backslashreplace"));
    if (message.is_valid()) PyErr_SetObject(type.ptr(), message.ptr());
  }
}

}  // namespace
}  // namespace zarrjet::python

NB_MODULE(_native, module) {
  using namespace zarrjet::python;
  // Daemon threads and other frameworks may rightly hold objects when the interpreter exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);

  module.attr("CPU") = zarrjet::kCpu;
  module.def("version", &zarrjet::version);
  module.def("current_device", &zarrjet::current_device, nb::call_guard<WithoutGil>());
  bind_view(module);
  bind_node(module);
  bind_keys(module);
  bind_buffer(module);
  bind_context(module);
  bind_cufile(module);
}
