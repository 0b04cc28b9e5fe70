// The first layer of a call from Python: `__torch_function__`, on subclasses and in modes. This
// file only spots that one applies; glasstorch/overrides.py calls it.
#include "bindings/bindings.h"

namespace glass::python {
namespace {

struct OverrideState {
  bool subclasses_enabled = true;
  bool mode_is_active = false;
};
constinit thread_local OverrideState state;
// While no thread has a mode, a call with plain arguments need not look at its thread's state.
int threads_with_mode = 0;

PyObject* method_name = nullptr;
PyObject* disabled = nullptr;

bool overrides(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  if (type == tensor_type || type == &PyLong_Type || type == &PyFloat_Type) return false;
  PyObject* method = _PyType_Lookup(type, method_name);
  return method != nullptr && method != disabled;
}

bool holds_override(PyObject* object) {
  if (!PyTuple_Check(object) && !PyList_Check(object)) return overrides(object);
  for (PyObject* item : Span(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object))) {
    if (overrides(item)) return true;
  }
  return false;
}

}  // namespace

bool has_override(Span<PyObject*> arguments) {
  if (threads_with_mode > 0 && state.mode_is_active) return true;
  for (PyObject* argument : arguments) {
    if (holds_override(argument)) return state.subclasses_enabled;
  }
  return false;
}

nb::object call_override(nb::handle function, Span<PyObject*> arguments, PyObject* keyword_names) {
  const int64_t positional =
      arguments.size() - (keyword_names != nullptr ? PyTuple_GET_SIZE(keyword_names) : 0);
  nb::list args;
  nb::dict kwargs;
  for (int64_t i = 0; i < arguments.size(); ++i) {
    if (i < positional) {
      args.append(nb::handle(arguments[i]));
    } else {
      kwargs[nb::handle(PyTuple_GET_ITEM(keyword_names, i - positional))] =
          nb::handle(arguments[i]);
    }
  }
  static const nb::handle call = import_from("glasstorch.overrides", "_call_overrides");
  return call(function, nb::tuple(args), kwargs);
}

void bind_overrides(nb::module_& module) {
  method_name = PyUnicode_InternFromString("__torch_function__");
  module.def("_subclasses_enabled", [] { return state.subclasses_enabled; });
  module.def("_set_mode_active", [](bool active) {
    threads_with_mode += static_cast<int>(active) - static_cast<int>(state.mode_is_active);
    state.mode_is_active = active;
  });
  module.def("_has_torch_function", [](const nb::tuple& arguments) {
    return has_override(
        {PySequence_Fast_ITEMS(arguments.ptr()), PyTuple_GET_SIZE(arguments.ptr())});
  });
  // A class that sets `__torch_function__` to this is treated as a plain Tensor.
  module.def(
      "_disabled_torch_function_impl",
      [](nb::handle function, nb::handle /*types*/, nb::handle args, nb::handle kwargs) {
        const nb::dict keywords = kwargs.is_none() ? nb::dict() : nb::cast<nb::dict>(kwargs);
        const nb::tuple positional(args);
        const bool before = std::exchange(state.subclasses_enabled, false);
        PyObject* result = PyObject_Call(function.ptr(), positional.ptr(), keywords.ptr());
        state.subclasses_enabled = before;
        return checked(result);
      },
      nb::arg("func"), nb::arg("types"), nb::arg("args") = nb::tuple(),
      nb::arg("kwargs") = nb::none());
  disabled = nb::object(module.attr("_disabled_torch_function_impl")).release().ptr();
}

}  // namespace glass::python
