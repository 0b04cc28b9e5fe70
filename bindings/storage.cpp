// What glasstorch/storage.py needs. A storage is named by any tensor on it.
#include "bindings/bindings.h"

namespace glass::python {
namespace {

Dims integers_of(nb::handle sequence) {
  Dims values;
  for (const nb::handle item : sequence) values.push_back(nb::cast<int64_t>(item));
  return values;
}

}  // namespace

void bind_storage(nb::module_& module) {
  module.def("_storage_id", [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(&tensor.storage()); });
  module.def("_storage_bytes", [](const Tensor& tensor) { return tensor.storage().bytes(); });
  module.def("_resize_storage", [](const Tensor& tensor, int64_t bytes) { tensor.storage().resize(bytes); });
  module.def("_storage_contents", [](const Tensor& tensor) {
    tensor.check_has_data();
    return nb::bytes(tensor.storage().data(), tensor.storage().bytes());
  });
  module.def("_on_storage", [](const Tensor& tensor, DType dtype, nb::handle sizes, nb::handle strides, int64_t offset) {
    return Tensor::on(tensor.impl()->storage, dtype, integers_of(sizes), integers_of(strides), offset);
  });
}

}  // namespace glass::python
