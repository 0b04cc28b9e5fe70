// How a tensor is tied to the graph: its grad_fn, its `.grad`, and what a write does to them.
//
// Note [Writing through views]
// A view and its base share memory, so a write to one changes the other, and both histories must
// follow. The base's history is the true one. A write through a view wraps the write's node in a
// CopySlices and makes that the base's grad_fn. Every view, the written one included, remembers
// the version at which its own grad_fn was made; when that no longer matches, it makes a new one,
// as an `as_strided` of the base. That would be wrong for a view that autograd did not see being
// made, or that is one of several results of a node, so those carry a ViewLimit and refuse.
#pragma once

#include "autograd/node.h"

namespace glass::autograd {

class AccumulateGrad;

struct History final : AutogradState {
  SpinLock lock;  // for the three pointers below
  Edge grad_fn;
  Ref<GradCell> grad;
  AccumulateGrad* accumulator = nullptr;  // not owned: it owns the leaf, and clears this as it dies
  bool retains_grad = false;
  std::atomic<const HookRunner*> hooks = nullptr;  // of a leaf
};

// Null if autograd has never touched the tensor.
History* find_history(const Tensor& tensor);
History& history_of(const Tensor& tensor);

// The node that made the tensor, or none for a leaf.
Edge grad_fn(const Tensor& tensor);
// Where the tensor's gradient goes: its grad_fn, a leaf's accumulator, or nowhere.
Edge gradient_edge(const Tensor& tensor);
inline bool is_leaf(const Tensor& tensor) { return !grad_fn(tensor); }

// Makes `edge` the tensor's grad_fn.
void set_history(const Tensor& tensor, Edge edge);
// Throws if autograd could not follow a write to `target`.
void check_in_place(const Tensor& target);
// The same as `set_history`, for a tensor that the node's op has overwritten. The node's first edge
// must be that of the tensor's old value.
void rewrite_history(const Tensor& target, Edge edge);

void set_requires_grad(const Tensor& tensor, bool requires_grad);
void detach_in_place(const Tensor& tensor);
void retain_grad(const Tensor& tensor);

Ref<GradCell> grad_cell(const Tensor& tensor);
Tensor grad_of(const Tensor& tensor);
void set_grad(const Tensor& tensor, Tensor grad);

// `.data`: the same memory, with no history and a version counter of its own.
Tensor data_of(const Tensor& tensor);
void set_data(const Tensor& tensor, const Tensor& data);

}  // namespace glass::autograd
