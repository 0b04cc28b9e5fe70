// `tensor[index]`, for reading and writing. This file only turns Python objects into IndexItems;
// ops/subscript.h gives them their meaning.
#include "ops/subscript.h"

#include <algorithm>

#include "bindings/bindings.h"
#include "generated/copy.h"

namespace glass::python {
namespace {

using IndexItems = SmallVector<IndexItem, 6>;

// A sequence of bools or bytes is a mask. Any other holds positions.
Tensor index_from_sequence(PyObject* sequence) {
  Tensor index = is_numpy_array(sequence) ? ops::clone(tensor_from_numpy(sequence))
                                          : tensor_from_data(sequence, std::nullopt);
  if (index.dtype() == DType::Bool || index.dtype() == DType::UInt8) return index;
  return ops::to(index, DType::Int64);
}

IndexItem item_of(PyObject* object) {
  if (PySlice_Check(object)) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(object, &start, &stop, &step) != 0) nb::raise_python_error();
    return IndexItem::slice(start, stop, step);
  }
  if (object == Py_None) return IndexItem::new_axis();
  if (object == Py_Ellipsis) return IndexItem::ellipsis();
  if (PyBool_Check(object)) return IndexItem::boolean(object == Py_True);
  if (const auto position = to_integer(object)) return IndexItem::integer(*position);
  if (is_tensor(object)) return IndexItem::of(tensor_of(object));
  check(PySequence_Check(object) != 0, ErrorKind::Index,
        "only integers, slices, Ellipsis, None, bools, and sequences or tensors of integers or "
        "bools are valid indices (got {})",
        Py_TYPE(object)->tp_name);
  return IndexItem::of(index_from_sequence(object));
}

Span<PyObject*> parts_of(PyObject* tuple_or_list) {
  return {PySequence_Fast_ITEMS(tuple_or_list), PySequence_Fast_GET_SIZE(tuple_or_list)};
}

// PyTorch keeps NumPy's old rule: a short list that holds more than numbers stands for a tuple.
bool stands_for_tuple(PyObject* index) {
  constexpr int64_t too_long = 32;
  if (!PyList_Check(index) || PyList_GET_SIZE(index) >= too_long) return false;
  const Span<PyObject*> parts = parts_of(index);
  return std::any_of(parts.begin(), parts.end(), [](PyObject* part) {
    return is_tensor(part) || PySequence_Check(part) != 0 || PySlice_Check(part) ||
           part == Py_None || part == Py_Ellipsis;
  });
}

IndexItems items_of(PyObject* index) {
  if (stands_for_tuple(index)) {
    host.warn(
        "Using a non-tuple sequence for multidimensional indexing is deprecated; "
        "write x[tuple(sequence)]");
    return items_of(checked(PyList_AsTuple(index)).ptr());
  }
  IndexItems items;
  for (PyObject* part : PyTuple_Check(index) ? parts_of(index) : Span(&index, 1)) {
    items.push_back(item_of(part));
  }
  return items;
}

nb::object call_slot_override(const char* name, Span<PyObject*> arguments) {
  return call_override(nb::getattr(reinterpret_cast<PyObject*>(tensor_type), name), arguments,
                       nullptr);
}

}  // namespace

PyObject* tensor_get_item(PyObject* self, PyObject* index) {
  return guarded([&] {
    if (has_override({self, index})) return call_slot_override("__getitem__", {self, index});
    return wrap(subscript(tensor_of(self), items_of(index)));
  });
}

int tensor_set_item(PyObject* self, PyObject* index, PyObject* value) {
  return guarded([&] {
    check(value != nullptr, ErrorKind::Type, "a tensor's items cannot be deleted");
    if (has_override({self, index, value})) {
      call_slot_override("__setitem__", {self, index, value});
    } else if (is_tensor(value)) {
      assign_subscript(tensor_of(self), items_of(index), tensor_of(value));
    } else {
      const std::optional<Scalar> number = to_scalar(value);
      if (!number) {
        fail(ErrorKind::Type, "can't assign a {} to a tensor's items; make it a tensor first",
             Py_TYPE(value)->tp_name);
      }
      assign_subscript(tensor_of(self), items_of(index), *number);
    }
  });
}

}  // namespace glass::python
