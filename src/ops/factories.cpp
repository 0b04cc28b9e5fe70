// Tensors made from a shape: uninitialised, or filled with one value.
#include "generated/factories.h"

#include "generated/copy.h"

namespace glass {

using MaybeDType = std::optional<DType>;
using MaybeDevice = std::optional<Device>;
using MaybeFormat = std::optional<MemoryFormat>;

namespace shape {

TensorSpec empty(IntList size, MaybeDType dtype, MaybeDevice /*device*/, MaybeFormat format) {
  return {size, dtype.value_or(default_dtype()), format.value_or(MemoryFormat::Contiguous)};
}

TensorSpec empty_strided(IntList size, IntList stride, MaybeDType dtype, MaybeDevice /*device*/) {
  return {size, dtype.value_or(default_dtype()), stride};
}

}  // namespace shape

namespace composite {

Tensor empty_permuted(IntList size, IntList physical_layout, MaybeDType dtype, MaybeDevice device) {
  Dims fastest_first;
  for (const int64_t dim : physical_layout) {
    if (dim >= 0 && dim < size.size()) fastest_first.insert(0, dim);
  }
  check(physical_layout.size() == size.size() && fastest_first.size() == size.size(),
        "{} is not an order of the dimensions of shape {}", physical_layout, size);
  wrap_dims(physical_layout, size.size());
  element_count(size);  // refuses a shape whose strides would overflow
  return ops::empty_strided(size, strides_in_order(size, fastest_first), dtype, device);
}

Tensor zeros(IntList size, MaybeDType dtype, MaybeDevice device) {
  return ops::zero_(ops::empty(size, dtype, device));
}

Tensor ones(IntList size, MaybeDType dtype, MaybeDevice device) {
  return ops::fill_(ops::empty(size, dtype, device), 1);
}

Tensor full(IntList size, Scalar fill_value, MaybeDType dtype, MaybeDevice device) {
  return ops::fill_(ops::empty(size, dtype.value_or(fill_value.dtype()), device), fill_value);
}

Tensor scalar_tensor(Scalar s, MaybeDType dtype, MaybeDevice device) {
  return ops::fill_(ops::empty({}, dtype, device), s);
}

Tensor empty_like(const Tensor& input, MaybeDType dtype, MaybeDevice device, MaybeFormat format) {
  const TensorSpec spec = TensorSpec::like(input, format.value_or(MemoryFormat::Preserve));
  return ops::empty_strided(spec.sizes, spec.strides, dtype.value_or(input.dtype()),
                            device.value_or(input.device()));
}

Tensor zeros_like(const Tensor& input, MaybeDType dtype, MaybeDevice device, MaybeFormat format) {
  return ops::zero_(ops::empty_like(input, dtype, device, format));
}

Tensor ones_like(const Tensor& input, MaybeDType dtype, MaybeDevice device, MaybeFormat format) {
  return ops::full_like(input, 1, dtype, device, format);
}

Tensor full_like(const Tensor& input, Scalar fill_value, MaybeDType dtype, MaybeDevice device,
                 MaybeFormat format) {
  return ops::fill_(ops::empty_like(input, dtype, device, format), fill_value);
}

Tensor filled(const Tensor& input, const Tensor& value) {
  return ops::fill_(ops::clone(input), value);
}

Tensor filled(const Tensor& input, Scalar value) { return ops::fill_(ops::clone(input), value); }

Tensor new_empty(const Tensor& input, IntList size, MaybeDType dtype, MaybeDevice device) {
  return ops::empty(size, dtype.value_or(input.dtype()), device.value_or(input.device()));
}

Tensor new_empty_strided(const Tensor& input, IntList size, IntList stride, MaybeDType dtype,
                         MaybeDevice device) {
  return ops::empty_strided(size, stride, dtype.value_or(input.dtype()),
                            device.value_or(input.device()));
}

Tensor new_zeros(const Tensor& input, IntList size, MaybeDType dtype, MaybeDevice device) {
  return ops::zero_(ops::new_empty(input, size, dtype, device));
}

Tensor new_ones(const Tensor& input, IntList size, MaybeDType dtype, MaybeDevice device) {
  return ops::new_full(input, size, 1, dtype, device);
}

Tensor new_full(const Tensor& input, IntList size, Scalar fill_value, MaybeDType dtype,
                MaybeDevice device) {
  return ops::fill_(ops::new_empty(input, size, dtype, device), fill_value);
}

}  // namespace composite
}  // namespace glass
