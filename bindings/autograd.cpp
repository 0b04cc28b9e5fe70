// Starts backward passes, and changes how a tensor is tied to the graph.
#include "autograd/engine.h"
#include "autograd/history.h"
#include "bindings/bindings.h"

namespace glass::python {
namespace {

Tensors expect_tensors(nb::handle sequence) {
  Tensors tensors = unwrap_all(sequence);
  for (const Tensor& tensor : tensors) check(tensor.defined(), "expected a Tensor to differentiate, but got None");
  return tensors;
}

}  // namespace

void bind_autograd(nb::module_& module) {
  module.def("_backward", [](nb::handle roots, nb::handle grads, nb::handle inputs, bool retain_graph, bool create_graph) {
    autograd::backward(expect_tensors(roots), unwrap_all(grads), expect_tensors(inputs), {retain_graph, create_graph});
  });
  module.def("_grad", [](nb::handle roots, nb::handle grads, nb::handle inputs, bool retain_graph, bool create_graph) {
    return wrap_all(autograd::grad(expect_tensors(roots), unwrap_all(grads), expect_tensors(inputs), {retain_graph, create_graph}));
  });
  module.def("_set_requires_grad", autograd::set_requires_grad);
  module.def("_retain_grad", autograd::retain_grad);
  module.def("_detach_in_place", autograd::detach_in_place);
}

}  // namespace glass::python
