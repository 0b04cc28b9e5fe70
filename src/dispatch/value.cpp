// Numbers into and out of Values.
#include "dispatch/value.h"

namespace glass {

constinit const Tensor Value::undefined_tensor;

Value::Value(const Scalar& number) : Value(number.to<int64_t>()) {
  if (number.category() == Category::Bool) kind_ = Kind::Bool;
  if (number.category() < Category::Floating) return;
  kind_ = number.is_complex() ? Kind::Complex : Kind::Float;
  floating_ = number.to<double>();
  size_ = std::bit_cast<int64_t>(number.imag());
}

Scalar Value::scalar() const {
  if (kind_ == Kind::Complex) return Scalar::complex(floating_, std::bit_cast<double>(size_));
  if (kind_ == Kind::Float) return floating_;
  return kind_ == Kind::Bool ? Scalar(boolean()) : Scalar(integer_);
}

}  // namespace glass
