// Lists of tensors that are walked together, such as an optimizer's parameters and gradients.
//
// Note [Items take turns]
// Item i is tensor i of each list. Items that share memory run one after another, in order, as in
// a loop. So a parameter that is listed twice takes two steps, and one that is a later one's
// gradient is read as its step has left it.
#pragma once

#include "core/tensor.h"

namespace glass {

// Says of a list, by its place, whether it is written.
using IsWritten = bool (*)(int list);
inline bool none_written(int /*list*/) { return false; }
inline bool all_written(int /*list*/) { return true; }

// Whether the memory that a written tensor spans crosses that of any other.
bool must_take_turns(Span<TensorList> lists, IsWritten is_written);

}  // namespace glass
