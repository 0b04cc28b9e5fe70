// Between complex tensors and their parts.
#include "generated/complex.h"

#include <numbers>

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/factories.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {

namespace views {

Tensor view_as_real(const Tensor& input) {
  check(is_complex(input.dtype()), "the tensor must be complex, but is {}", input.dtype());
  Dims sizes(input.sizes());
  Dims strides(input.strides());
  for (int64_t& stride : strides) stride = checked_multiply(stride, 2);
  sizes.push_back(2);
  strides.push_back(1);
  return input.alias(real_dtype(input.dtype()), sizes, strides, 2 * input.offset());
}

Tensor view_as_complex(const Tensor& input) {
  check(real_dtype(complex_dtype(input.dtype())) == input.dtype(),
        "the tensor must be float32 or float64, but is {}", input.dtype());
  bool holds_pairs =
      input.dim() > 0 && input.size(-1) == 2 && input.stride(-1) == 1 && input.offset() % 2 == 0;
  Dims strides;
  for (int64_t dim = 0; dim + 1 < input.dim(); ++dim) {
    holds_pairs = holds_pairs && (input.stride(dim) % 2 == 0 || input.size(dim) == 1);
    strides.push_back(input.stride(dim) / 2);
  }
  check(holds_pairs,
        "the last dimension must have size 2 and stride 1, and the other strides and the offset "
        "must be even; got shape {}, strides {} and offset {}",
        input.sizes(), input.strides(), input.offset());
  return input.alias(complex_dtype(input.dtype()), input.sizes().first(strides.size()), strides,
                     input.offset() / 2);
}

}  // namespace views

namespace shape {

TensorSpec complex(const Tensor& real, const Tensor& imag) {
  const DType dtype = complex_dtype(real.dtype());
  check(real.dtype() == real_dtype(dtype) && imag.dtype() == real.dtype(),
        "the parts must both be float32 or both float64, but are {} and {}", real.dtype(),
        imag.dtype());
  const Dims sizes = broadcast_sizes(real.sizes(), imag.sizes());
  return sizes == real.sizes() ? TensorSpec::like(real, dtype) : TensorSpec(sizes, dtype);
}

}  // namespace shape

namespace composite {

Tensor polar(const Tensor& abs, const Tensor& angle) {
  shape::complex(abs, angle);
  return ops::complex(abs * ops::cos(angle), abs * ops::sin(angle));
}

Tensor real(const Tensor& input) {
  return is_complex(input.dtype()) ? ops::select(ops::view_as_real(input), -1, 0) : input;
}

Tensor imag(const Tensor& input) { return ops::select(ops::view_as_real(input), -1, 1); }

Tensor conj(const Tensor& input) {
  return is_complex(input.dtype()) ? ops::complex(ops::real(input), -ops::imag(input)) : input;
}

Tensor isreal(const Tensor& input) {
  return is_complex(input.dtype()) ? ops::eq(ops::imag(input), 0)
                                   : ops::ones_like(input, DType::Bool);
}

Tensor angle(const Tensor& input) {
  if (is_complex(input.dtype())) return ops::atan2(ops::imag(input), ops::real(input));
  const Tensor x = is_floating(input.dtype()) ? input : ops::to(input, default_dtype());
  return ops::where(ops::isnan(x), x, ops::to(ops::lt(x, 0), x.dtype()) * std::numbers::pi);
}

}  // namespace composite
}  // namespace glass
