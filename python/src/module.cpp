#include <nanobind/stl/string_view.h>

#include <exception>

#include "bindings.hpp"
#include "gil.hpp"

namespace zarrjet::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object make = nb::module_::import_("zarrjet._storage.calls").attr("native_error");
    const nb::object raised = make(static_cast<int>(error.status()), nb::bytes(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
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
  hook_into_codecs();
}
