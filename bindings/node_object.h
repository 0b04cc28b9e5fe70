// The Python objects of backward nodes.
#pragma once

#include "autograd/node.h"
#include "bindings/bindings.h"

namespace glass::python {

// The node's one Python object, or None. Its class is named after the node, unless one is given.
nb::object wrap_node(Ref<autograd::Node> node, nb::handle cls = {});
autograd::Node& node_of(nb::handle object);

}  // namespace glass::python
