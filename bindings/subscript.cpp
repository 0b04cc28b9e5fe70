// `tensor[index]`, for reading and writing.
#include "bindings/bindings.h"
#include "generated/copy.h"
#include "generated/views.h"

namespace glass::python {
namespace {

Tensor row(PyObject* self, PyObject* index) {
  const std::optional<int64_t> position = to_integer(index);
  if (!position) fail(ErrorKind::NotImplemented, "only an integer can index a tensor");
  return ops::select(tensor_of(self), 0, *position);
}

}  // namespace

PyObject* tensor_get_item(PyObject* self, PyObject* index) {
  return guarded([&] { return wrap(row(self, index)); });
}

int tensor_set_item(PyObject* self, PyObject* index, PyObject* value) {
  return guarded([&] {
    check(value != nullptr, ErrorKind::Type, "a tensor's items cannot be deleted");
    const Tensor target = row(self, index);
    ops::copy_(target, is_tensor(value) ? tensor_of(value) : tensor_from_data(value, target.dtype()));
  });
}

}  // namespace glass::python
