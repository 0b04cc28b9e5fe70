// What glasstorch/storage.py needs. A storage is named by any tensor on it.
#include "autograd/history.h"
#include "bindings/bindings.h"
#include "core/modes.h"
#include "dispatch/writes.h"

namespace glass::python {
namespace {

Dims integers_of(nb::handle sequence) {
  Dims values;
  for (const nb::handle item : sequence) values.push_back(nb::cast<int64_t>(item));
  return values;
}

}  // namespace

void bind_storage(nb::module_& module) {
  module.def("_storage_id",
             [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(&tensor.storage()); });
  module.def("_storage_bytes", [](const Tensor& tensor) { return tensor.storage().bytes(); });
  module.def("_resize_storage",
             [](const Tensor& tensor, int64_t bytes) { tensor.storage().resize(bytes); });
  module.def("_storage_contents", [](const Tensor& tensor) {
    tensor.check_has_data();
    return nb::bytes(tensor.storage().data(), tensor.storage().bytes());
  });
  module.def("_set_storage", [](const Tensor& tensor, const Tensor& source) {
    check(!tensor.requires_grad() || !modes().grad_enabled,
          "set_: a tensor that requires grad can be given other memory only under no_grad()");
    check(source.dtype() == tensor.dtype(),
          "set_: cannot give a tensor of {} the memory of one of {}", tensor.dtype(),
          source.dtype());
    autograd::set_data(tensor, source);
    note_write("set_", tensor);
  });
  module.def("_on_storage", [](const Tensor& tensor, DType dtype, nb::handle sizes,
                               nb::handle strides, int64_t offset) {
    return Tensor::on(tensor.impl()->storage, dtype, integers_of(sizes), integers_of(strides),
                      offset);
  });
}

}  // namespace glass::python
