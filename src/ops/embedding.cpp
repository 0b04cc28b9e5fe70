// Shape rules of embeddings and one-hot rows.
#include "ops/embedding.h"

#include "generated/copy.h"
#include "generated/embedding.h"
#include "generated/factories.h"
#include "generated/views.h"
#include "ops/indexing.h"
#include "ops/operators.h"

namespace glass {
namespace {

void check_lookup(const Tensor& weight, const Tensor& indices) {
  check(weight.dim() == 2, "the weight must be 2-D, but has shape {}", weight.sizes());
  check_index_dtype(indices);
}

Dims with_last(IntList sizes, int64_t last) {
  Dims longer(sizes);
  longer.push_back(last);
  return longer;
}

}  // namespace

TensorSpec shape::embedding(const Tensor& weight, const Tensor& indices, int64_t /*padding_idx*/,
                            bool /*scale_grad_by_freq*/, bool sparse) {
  check(!sparse, ErrorKind::NotImplemented, "sparse gradients are not supported; use sparse=False");
  check_lookup(weight, indices);
  return {with_last(indices.sizes(), weight.size(1)), weight.dtype()};
}

TensorSpec shape::embedding_backward(const Tensor& grad_output, const Tensor& indices, int64_t rows,
                                     int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/) {
  check_index_dtype(indices);
  check(grad_output.sizes() == with_last(indices.sizes(), grad_output.size(-1)),
        "a gradient of shape {} does not belong to indices of shape {}", grad_output.sizes(),
        indices.sizes());
  return {{rows, grad_output.size(-1)}, grad_output.dtype()};
}

void shape::embedding_renorm(const Tensor& weight, const Tensor& indices, double /*max_norm*/,
                             double /*norm_type*/) {
  check_lookup(weight, indices);
  check(is_floating(weight.dtype()), "the weight must be floating, not {}", weight.dtype());
}

TensorSpec shape::one_hot(const Tensor& input, int64_t num_classes) {
  check(input.dtype() == DType::Int64, "the classes must be int64, not {}", input.dtype());
  check(num_classes > 0, "Class values must be smaller than num_classes, which is {}", num_classes);
  return {with_last(input.sizes(), num_classes), DType::Int64};
}

Tensor composite::one_hot(const Tensor& tensor, int64_t num_classes) {
  return num_classes == -1 ? ops::_one_hot_to_largest(tensor) : ops::_one_hot(tensor, num_classes);
}

Tensor gradient::embedding_backward(const Tensor& grad, const Tensor& indices, int64_t padding_idx,
                                    bool scale_grad_by_freq) {
  const int64_t rows = grad.size(0);
  Tensor table = grad;
  if (padding_idx >= 0 && padding_idx < rows) {
    table = ops::clone(grad);
    ops::zero_(ops::select(table, 0, padding_idx));
  }
  Tensor looked_up = ops::embedding(table, indices);
  if (!scale_grad_by_freq) return looked_up;
  const Tensor ones = ops::new_ones(grad, with_last(indices.sizes(), 1));
  const Tensor counts = ops::_embedding_backward(ones, indices, rows, -1, false);
  return looked_up / ops::embedding(counts, indices);
}

}  // namespace glass
