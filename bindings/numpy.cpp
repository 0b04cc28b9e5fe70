// Sharing memory with NumPy, both ways. NumPy is never imported here: arrays come in by the buffer
// protocol, and go out by `__array_interface__`.
#include <cstring>
#include <memory>

#include "bindings/bindings.h"
#include "bindings/export.h"

namespace glass::python {
namespace {

// Whether `object` is an instance of a NumPy class. None can be until the program imports NumPy.
bool is_instance_of(PyObject* object, const char* name, PyTypeObject*& known) {
  if (known == nullptr) {
    PyObject* numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
    if (numpy == nullptr || !nb::hasattr(numpy, name)) return false;
    known = reinterpret_cast<PyTypeObject*>(nb::getattr(numpy, name).release().ptr());
  }
  return PyObject_TypeCheck(object, known) != 0;
}

std::optional<DType> dtype_of(const Py_buffer& buffer) {
  const std::string_view format = buffer.format + std::strspn(buffer.format, "@=<^");
  check(!format.starts_with('>'), ErrorKind::Value,
        "the array's byte order is not this machine's; convert it with astype()");
  if (format == "Zf" || format == "Zd")
    return format == "Zf" ? DType::Complex64 : DType::Complex128;
  const auto by_width = [&](DType one, DType two, DType four, DType eight) {
    if (buffer.itemsize <= 2) return buffer.itemsize == 1 ? one : two;
    return buffer.itemsize == 4 ? four : eight;
  };
  const auto is_among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  using enum DType;
  if (is_among("?")) return Bool;
  if (is_among("bhilq")) return by_width(Int8, Int16, Int32, Int64);
  if (is_among("BHILQ")) return by_width(UInt8, UInt16, UInt32, UInt64);
  if (is_among("efd")) return by_width(Float16, Float16, Float32, Float64);
  return std::nullopt;
}

void release_buffer(void* context) {
  const WithGil gil;
  auto* buffer = static_cast<Py_buffer*>(context);
  PyBuffer_Release(buffer);
  delete buffer;
}

nb::dict array_interface(const Export& exported) {
  constexpr const char* codes[dtype_count] = {"|b1",   "|u1", "|i1", "<i2", "<i4",
                                              "<i8",   "<u2", "<u4", "<u8", "<f2",
                                              nullptr, "<f4", "<f8", "<c8", "<c16"};
  const Tensor& tensor = exported.tensor();
  const char* code = codes[static_cast<int>(tensor.dtype())];
  check(code != nullptr, ErrorKind::Type, "NumPy has no {}; convert the tensor with float() first",
        tensor.dtype());
  Dims byte_strides(tensor.strides());
  for (int64_t& stride : byte_strides) stride *= tensor.element_size();
  nb::dict interface;
  interface["version"] = 3;
  interface["typestr"] = code;
  interface["shape"] = wrap_integers(tensor.sizes());
  interface["strides"] = wrap_integers(byte_strides);
  interface["data"] =
      nb::make_tuple(reinterpret_cast<uintptr_t>(tensor.bytes()), !tensor.storage().is_writable());
  return interface;
}

}  // namespace

bool is_numpy_array(PyObject* object) {
  static PyTypeObject* type = nullptr;
  return PyObject_CheckBuffer(object) != 0 && is_instance_of(object, "ndarray", type);
}

bool is_numpy_scalar(PyObject* object) {
  static PyTypeObject* number = nullptr;
  static PyTypeObject* boolean = nullptr;
  return PyObject_CheckBuffer(object) != 0 &&
         (is_instance_of(object, "number", number) || is_instance_of(object, "bool_", boolean));
}

Tensor tensor_from_numpy(PyObject* array) {
  std::unique_ptr<Py_buffer, void (*)(void*)> buffer(new Py_buffer{}, release_buffer);
  const bool has_buffer = PyObject_GetBuffer(array, buffer.get(), PyBUF_RECORDS_RO) == 0;
  PyErr_Clear();
  const std::optional<DType> dtype = has_buffer ? dtype_of(*buffer) : std::nullopt;
  if (!dtype) {
    fail(ErrorKind::Type,
         "can't convert an array of dtype {}; only bools and numbers are supported",
         nb::str(nb::getattr(array, "dtype")).c_str());
  }

  const Dims sizes(IntList(buffer->shape, buffer->ndim));
  Dims strides(IntList(buffer->strides, buffer->ndim));
  for (int64_t dim = 0; dim < strides.size(); ++dim) {
    if (sizes[dim] <= 1 && strides[dim] < 0) strides[dim] = -strides[dim];
    check(strides[dim] >= 0 && strides[dim] % buffer->itemsize == 0, ErrorKind::Value,
          "a tensor cannot share an array with the byte strides {}, which are negative or not "
          "multiples of its item size; pass array.copy()",
          IntList(buffer->strides, buffer->ndim));
    strides[dim] /= buffer->itemsize;
  }
  const Storage::Foreign memory{buffer->buf, span_of(sizes, strides) * buffer->itemsize,
                                buffer->readonly == 0, release_buffer, buffer.release()};
  return Tensor::on(make_ref<Storage>(memory), *dtype, sizes, strides, 0);
}

void bind_numpy(nb::module_& module) {
  module.def("_from_numpy", [](nb::handle array) {
    check(is_numpy_array(array.ptr()), ErrorKind::Type, "expected np.ndarray (got {})",
          Py_TYPE(array.ptr())->tp_name);
    return tensor_from_numpy(array.ptr());
  });
  module.def("_from_buffer", [](nb::handle data) {
    // A memoryview checks that the bytes are contiguous, and says so if they are not.
    return tensor_from_numpy(checked(PyMemoryView_FromObject(data.ptr())).attr("cast")("B").ptr());
  });
  nb::class_<Export>(module, "_Export")
      .def(nb::init<const Tensor&>())
      .def_prop_ro("__array_interface__", array_interface);
}

}  // namespace glass::python
