#pragma once

#include "bindings.hpp"

namespace zarrjet::python {

void bind_cufile_stats(nb::module_& module);

}  // namespace zarrjet::python
