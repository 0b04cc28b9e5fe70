// What `x[...]` and `x[...] = value` mean. Integers, slices, None and Ellipsis make a view, from
// left to right. If any tensors remain, they then index that view all together.
#pragma once

#include "dispatch/value.h"

namespace glass {

// One of the comma-separated parts of a subscript.
struct IndexItem {
  enum class Kind : uint8_t { Integer, Slice, NewAxis, Ellipsis, Bool, Tensor };

  static IndexItem integer(int64_t position) { return {Kind::Integer, position}; }
  static IndexItem slice(int64_t start = 0, int64_t stop = INT64_MAX, int64_t step = 1) {
    return {Kind::Slice, start, stop, step};
  }
  static IndexItem new_axis() { return {Kind::NewAxis}; }
  static IndexItem ellipsis() { return {Kind::Ellipsis}; }
  static IndexItem boolean(bool keep) { return {Kind::Bool, keep ? 1 : 0}; }
  // A tensor with no dimensions acts as the integer or the bool that it holds.
  static IndexItem of(Tensor index);

  Kind kind;
  int64_t start = 0;  // also the value of an integer or a bool
  int64_t stop = 0;
  int64_t step = 0;
  Tensor tensor = {};
};

Tensor subscript(const Tensor& input, Span<IndexItem> items);
void assign_subscript(const Tensor& input, Span<IndexItem> items, Operand value);

}  // namespace glass
