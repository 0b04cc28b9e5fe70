// A faster way for nn.Module's subclasses to find their attributes.
#pragma once

#include "bindings/bindings.h"

namespace glass::python {

void bind_module_lookup(nb::module_& module);

}  // namespace glass::python
