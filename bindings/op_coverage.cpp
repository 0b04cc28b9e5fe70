// Notes which ops a program reaches, so that the test suite can insist on a case for each.
#include <mutex>
#include <unordered_set>

#include "bindings/bindings.h"
#include "dispatch/dispatch.h"

namespace glass::python {
namespace {

std::mutex mutex;
std::unordered_set<const Op*> reached;

// Sits in the observer's place, and unlike a tracer stays on inside composites and gradients.
void note_op(const Op& op, Arguments arguments, Tensors& results) {
  dispatch_below(Layer::Observer, op, arguments, results);
  const std::lock_guard guard(mutex);
  reached.insert(op.functional != nullptr ? op.functional : &op);
}

}  // namespace

void bind_op_coverage(nb::module_& module) {
  module.def("_note_ops", [](bool enabled) {
    const std::lock_guard guard(mutex);
    if (enabled) reached.clear();
    install_layer(Layer::Observer, note_op);
    switch_layer(Layer::Observer, enabled);
  });
  module.def("_noted_ops", [] {
    std::unique_lock guard(mutex);
    const std::vector<const Op*> ops(reached.begin(), reached.end());
    guard.unlock();
    nb::list names;
    for (const Op* op : ops)
      names.append(std::string(op->name) + (*op->overload != '\0' ? "." : "") + op->overload);
    return names;
  });
}

}  // namespace glass::python
