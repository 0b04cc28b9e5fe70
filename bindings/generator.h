// Adds Generator and default_generator to the module.
#pragma once

#include "bindings/bindings.h"

namespace glass::python {

void bind_generator(nb::module_& module);

}  // namespace glass::python
