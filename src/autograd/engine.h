// Runs a backward pass. All of its state belongs to the call, so passes can be nested inside hooks
// and can run on many threads at once.
#pragma once

#include "autograd/node.h"

namespace glass::autograd {

struct BackwardOptions {
  bool retain_graph = false;
  bool create_graph = false;
};

// Adds the gradients of `roots` to the `.grad` of every leaf, or of `inputs` alone if any are
// given. `grads` has one tensor per root; an undefined one means 1, for a root with one element.
void backward(TensorList roots, TensorList grads, TensorList inputs, BackwardOptions options);

// Returns the gradients of `roots` with respect to `inputs`, undefined for one that is not used.
Tensors grad(TensorList roots, TensorList grads, TensorList inputs, BackwardOptions options);

}  // namespace glass::autograd
