// `self.weight` without the detour through Module.__getattr__.
//
// Python calls __getattr__ only after the ordinary lookup has failed, and Python 3.11 builds an
// AttributeError to say so, which costs more than a small op. This slot gives the same answers in
// the same order. If a program later replaces __getattr__, Python puts its own slot back.
#include "bindings/bindings.h"

namespace glass::python {
namespace {

PyObject* table_names[3];
PyObject* getattr_name;

// A new reference to the member, or null, with an error set only if the search itself failed.
PyObject* find_member(PyObject* module, PyObject* name) {
  const nb::object attributes = nb::steal(PyObject_GenericGetDict(module, nullptr));
  if (!attributes.is_valid()) return nullptr;
  for (PyObject* table_name : table_names) {
    const nb::object table = nb::borrow(PyDict_GetItemWithError(attributes.ptr(), table_name));
    // A table of another type may have its own way of finding keys, which __getattr__ respects.
    if (!table.is_valid() || !PyDict_CheckExact(table.ptr())) return nullptr;
    PyObject* member = PyDict_GetItemWithError(table.ptr(), name);
    if (member != nullptr || PyErr_Occurred() != nullptr) return Py_XNewRef(member);
  }
  return nullptr;
}

PyObject* get_attribute(PyObject* module, PyObject* name) {
  PyObject* found = _PyObject_GenericGetAttrWithDict(module, name, nullptr, /*suppress=*/1);
  if (found != nullptr || PyErr_Occurred() != nullptr) return found;
  found = find_member(module, name);
  if (found != nullptr || PyErr_Occurred() != nullptr) return found;
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(module));
  return PyObject_CallMethodObjArgs(type, getattr_name, module, name, nullptr);
}

void use_member_lookup(const nb::type_object& subclass) {
  auto* type = reinterpret_cast<PyTypeObject*>(subclass.ptr());
  if (PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) != 0)
    throw nb::type_error("expected a subclass of Module");
  type->tp_getattro = get_attribute;
  PyType_Modified(type);
}

PyObject* interned(const char* text) {
  return checked(PyUnicode_InternFromString(text)).release().ptr();
}

}  // namespace

void bind_module_lookup(nb::module_& module) {
  table_names[0] = interned("_parameters");
  table_names[1] = interned("_buffers");
  table_names[2] = interned("_modules");
  getattr_name = interned("__getattr__");
  module.def("_use_member_lookup", use_member_lookup);
}

}  // namespace glass::python
