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

// A function written in Python, which overrides see as one call, as they see an op. Looking at the
// arguments here costs a tenth of what a test at the top of each such function would.
struct Overridable {
  PyObject header;
  vectorcallfunc vectorcall;
  PyObject* function;
  PyObject* dict;
  PyObject* weak_references;
};

PyObject* call_overridable(PyObject* self, PyObject* const* arguments, size_t flags,
                           PyObject* keyword_names) {
  const int64_t keywords = keyword_names != nullptr ? PyTuple_GET_SIZE(keyword_names) : 0;
  const Span<PyObject*> everything(arguments, PyVectorcall_NARGS(flags) + keywords);
  if (has_override(everything)) {
    return guarded([&] { return call_override(self, everything, keyword_names); });
  }
  PyObject* function = reinterpret_cast<Overridable*>(self)->function;
  return PyObject_Vectorcall(function, arguments, flags, keyword_names);
}

PyTypeObject* make_overridable_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Overridable, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Overridable, dict), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Overridable, weak_references), READONLY, nullptr},
      {},
  };
  static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict}, {}};
  // A string tells pickle and copy that this is a global, to be found again by name.
  const PyCFunction reduce = [](PyObject* self, PyObject*) {
    return PyObject_GetAttrString(self, "__qualname__");
  };
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS}, {}};
  const reprfunc represent = [](PyObject* self) {
    return PyObject_Repr(reinterpret_cast<Overridable*>(self)->function);
  };
  const descrgetfunc bind = [](PyObject* self, PyObject* object, PyObject*) {
    return object == nullptr || object == Py_None ? Py_NewRef(self) : PyMethod_New(self, object);
  };
  PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_repr, reinterpret_cast<void*>(represent)},
      {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
      {Py_tp_members, members},
      {Py_tp_getset, properties},
      {Py_tp_methods, methods},
      {},
  };
  const unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                         Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                         Py_TPFLAGS_METHOD_DESCRIPTOR;
  PyType_Spec spec = {"glasstorch._C.Overridable", sizeof(Overridable), 0, flags, slots};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

// Never freed, since the package's own functions are all that it wraps.
nb::object make_overridable(nb::callable function) {
  static PyTypeObject* const type = make_overridable_type();
  const nb::handle object = checked(PyType_GenericAlloc(type, 0)).release();
  auto* overridable = reinterpret_cast<Overridable*>(object.ptr());
  overridable->vectorcall = call_overridable;
  overridable->function = function.release().ptr();
  return nb::borrow(object);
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
  module.def("_overridable", make_overridable);
  module.def("_subclasses_enabled", [] { return state.subclasses_enabled; });
  module.def("_set_subclasses_enabled",
             [](bool on) { return std::exchange(state.subclasses_enabled, on); });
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
