// glasstorch.Generator, and the default one.
#include "bindings/bindings.h"

#include <cstring>

#include "core/generator.h"
#include "cpu/copy.h"

namespace glass::python {
namespace {

// A negative seed wraps round, as in PyTorch.
uint64_t to_seed(nb::handle seed) {
  check(PyLong_Check(seed.ptr()) && !PyBool_Check(seed.ptr()), "a seed must be an int, not {}",
        Py_TYPE(seed.ptr())->tp_name);
  uint64_t bits = 0;
  if (nb::try_cast(seed, bits)) return bits;
  int64_t negative = 0;
  check(nb::try_cast(seed, negative), ErrorKind::Value, "a seed must fit in 64 bits");
  return static_cast<uint64_t>(negative);
}

Tensor get_state(Generator& generator) {
  const RandomStream::State state = generator.state();
  Tensor bytes = Tensor::empty({std::ssize(state)}, DType::UInt8);
  std::memcpy(bytes.bytes(), state.data(), state.size());
  return bytes;
}

Generator& set_state(Generator& generator, const Tensor& state) {
  check(state.dtype() == DType::UInt8 && !state.is_meta(), ErrorKind::Type,
        "a generator's state is a uint8 tensor on the CPU, not {} on {}", state.dtype(),
        state.device());
  state.check_has_data();
  const Tensor bytes = cpu::contiguous(state);
  generator.set_state({bytes.data<uint8_t>(), bytes.numel()});
  return generator;
}

void construct(Generator* generator, nb::handle device) {
  const std::string name = nb::str(device).c_str();
  check(device.is_none() || (name.starts_with("cpu") && to_device(device.ptr()) == Device::Cpu),
        "only the CPU has generators, not {}", name);
  new (generator) Generator();
}

}  // namespace

void bind_generator(nb::module_& module) {
  constexpr auto same_object = nb::rv_policy::none;
  nb::class_<Generator>(module, "Generator", "A stream of random numbers, which ops can be given.",
                        nb::is_weak_referenceable())
      .def("__init__", &construct, nb::arg("device").none() = "cpu")
      .def_prop_ro("device", [](Generator& /*generator*/) { return wrap(Device::Cpu); })
      .def(
          "manual_seed",
          [](Generator& generator, nb::handle seed) -> Generator& {
            generator.manual_seed(to_seed(seed));
            return generator;
          },
          nb::arg("seed"), same_object, "Restarts the stream from a seed, and returns itself.")
      .def("seed", &Generator::seed, "Restarts from the system's entropy, and returns the seed.")
      .def("initial_seed", &Generator::initial_seed, "The seed that it last restarted from.")
      .def("get_state", &get_state, "The state, as a tensor of bytes.")
      .def("set_state", &set_state, nb::arg("new_state"), same_object,
           "Takes a state that get_state gave, here or in PyTorch, and returns itself.")
      .def(
          "clone_state",
          [](Generator& generator) {
            nb::object twin = nb::type<Generator>()();
            nb::cast<Generator&>(twin).set_state(generator.state());
            return twin;
          },
          "A new generator in the same state.")
      // The pickled form is PyTorch's: the seed, an offset that only GPUs have, and the state.
      .def("__reduce__",
           [](Generator& generator) {
             return nb::make_tuple(
                 nb::type<Generator>(), nb::make_tuple(wrap(Device::Cpu)),
                 nb::make_tuple(generator.initial_seed(), nb::none(), get_state(generator)));
           })
      .def("_restore", [](Generator& generator, const nb::tuple& pickled) {
        set_state(generator, nb::cast<Tensor>(pickled[2]));
      });
  // nanobind would take a method of this name for a constructor.
  const nb::handle type = nb::type<Generator>();
  type.attr("__setstate__") = type.attr("_restore");
  module.attr("default_generator") = nb::cast(&default_generator(), nb::rv_policy::reference);
}

}  // namespace glass::python
