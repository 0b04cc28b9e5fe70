// The helpers of the generated tables, compiled once.
#include "ops/table_support.h"

#include "generated/copy.h"
#include "generated/views.h"

namespace glass::table {

void put(Tensors& into, Tensor tensor) { into.push_back(std::move(tensor)); }

void put(Tensors& into, Tensors tensors) {
  for (Tensor& tensor : tensors) into.push_back(std::move(tensor));
}

void put(Specs& into, TensorSpec spec) { into.push_back(std::move(spec)); }

Tensor PlainOperands::operator[](int64_t index) const {
  const Value& operand = arguments_[index];
  if (!operand.is_tensor()) return constant(operand.scalar());
  return ops::to(operand.tensor(), grad().dtype());
}

Tensor PlainOperands::constant(Scalar value) const {
  return Tensor::scalar(value, grad().dtype(), grad().device());
}

Tensor PlainOperands::from_mask(const Tensor& mask) const { return ops::to(mask, grad().dtype()); }

Tensor PlainOperands::result(const Tensor& value) const {
  return value.sizes() == grad().sizes() ? value : ops::expand(value, grad().sizes());
}

}  // namespace glass::table
