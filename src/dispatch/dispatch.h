// The path of every call:
//
//   observer -> autocast -> (composites and complex forms expand here) -> autograd -> recorder ->
//   the device
//
// A layer is one function for all ops. It does its part, and calls `dispatch_below` for the rest.
// The thread's modes and the arguments choose the layers, so one that is off costs nothing.
#pragma once

#include "core/modes.h"
#include "dispatch/op.h"

namespace glass {

enum class Layer : uint8_t { Observer, Autocast, Autograd, Recorder };
inline constexpr int layer_count = 4;

constexpr uint8_t bit_of(Layer layer) { return 1U << static_cast<int>(layer); }

using LayerFunction = void (*)(const Op& op, Arguments arguments, Tensors& results);

// Fills one of the slots above. Layers live higher in the include order, so they register here.
bool install_layer(Layer layer, LayerFunction function);

// Turns a layer on or off for this thread. Autograd needs no switch: the arguments ask for it.
void switch_layer(Layer layer, bool on);

// Runs `op` and puts its results in `results`, which must be empty.
void dispatch(const Op& op, Arguments arguments, Tensors& results);
void dispatch_below(Layer layer, const Op& op, Arguments arguments, Tensors& results);

// The same, for the generated C++ functions.
Tensor call(const Op& op, Arguments arguments);
Tensors call_for_list(const Op& op, Arguments arguments);
template <size_t Count>
std::array<Tensor, Count> call_for_tuple(const Op& op, Arguments arguments) {
  Tensors results = call_for_list(op, arguments);
  std::array<Tensor, Count> tuple;
  for (size_t i = 0; i < Count; ++i) tuple[i] = std::move(results[static_cast<int64_t>(i)]);
  return tuple;
}

// Whether autograd would record a call with these arguments.
bool needs_autograd(Arguments arguments);

}  // namespace glass
