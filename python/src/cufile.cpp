#include "bindings.hpp"

namespace zarrjet::python {

void bind_cufile(nb::module_& module) { module.def_submodule("cufile"); }

}  // namespace zarrjet::python
