// A call's arguments with some tensors exchanged for others, which it owns.
#pragma once

#include "core/function_ref.h"
#include "dispatch/value.h"

namespace glass {

class ArgumentCopy {
 public:
  explicit ArgumentCopy(Arguments arguments) : values_(arguments) {}
  ArgumentCopy(const ArgumentCopy&) = delete;
  ArgumentCopy& operator=(const ArgumentCopy&) = delete;
  ~ArgumentCopy();

  operator Arguments() const { return values_; }

  // Exchanges an argument that is one tensor.
  void replace(int64_t index, Tensor tensor);
  // Exchanges every tensor, in lists too, for `change(index of its argument, tensor)`.
  void transform(FunctionRef<Tensor(int64_t, const Tensor&)> change);

 private:
  // Where the tensors of one argument are kept.
  Tensor* places_for(int64_t index);

  SmallVector<Value, 8> values_;
  SmallVector<Tensor, 8> tensors_;
};

}  // namespace glass
