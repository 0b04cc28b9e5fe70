// The shape rule of fractional max pooling.
#include "generated/fractional_pooling.h"

namespace glass {

std::array<TensorSpec, 2> shape::fractional_max_pool(const Tensor& input, IntList kernel_size,
                                                     IntList output_size,
                                                     const Tensor& random_samples) {
  const int64_t spatial = kernel_size.size();
  check((spatial == 2 || spatial == 3) && output_size.size() == spatial,
        "kernel_size {} and output_size {} must both have 2 values, or both 3", kernel_size,
        output_size);
  check((input.dim() == spatial + 1 || input.dim() == spatial + 2) &&
            element_count(input.sizes().last(spatial + 1)) > 0,
        "expected {} dimensions that are not empty, after an optional batch, but the input has "
        "shape {}",
        spatial + 1, input.sizes());
  if (!is_floating(input.dtype())) fail_unsupported(input.dtype());
  for (int64_t dim = 0; dim < spatial; ++dim) {
    check(kernel_size[dim] > 0 && output_size[dim] >= 0,
          "kernel_size {} must be positive, and output_size {} not negative", kernel_size,
          output_size);
    // PyTorch wants one element to spare in a volume.
    check(checked_add(output_size[dim], kernel_size[dim]) <=
              input.size(dim - spatial) + (spatial == 2 ? 1 : 0),
          "kernel_size {} is too large for output_size {} and an input of shape {}", kernel_size,
          output_size, input.sizes());
  }
  const int64_t batch = input.dim() == spatial + 2 ? input.size(0) : 1;
  const Dims wanted = {batch, input.size(-spatial - 1), spatial};
  check(random_samples.dim() == 3 && random_samples.size(0) >= batch &&
            random_samples.sizes().from(1) == IntList(wanted).from(1),
        "expected _random_samples of shape {}, but they have shape {}", wanted,
        random_samples.sizes());
  check(random_samples.dtype() == input.dtype(), "the input is {}, but _random_samples are {}",
        input.dtype(), random_samples.dtype());
  Dims sizes(input.sizes().first(input.dim() - spatial));
  sizes.append(output_size);
  return {TensorSpec(sizes, input.dtype()), TensorSpec(sizes, DType::Int64)};
}

}  // namespace glass
