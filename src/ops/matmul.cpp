// Shapes and gradients of the matrix products, and the products that are built from them.
#include "ops/matmul.h"

#include "generated/copy.h"
#include "generated/matmul.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {
namespace {

void check_rank(const char* name, const Tensor& tensor, int64_t rank) {
  constexpr const char* kinds[] = {"a vector", "a matrix", "a 3D tensor"};
  check(tensor.dim() == rank, "{} must be {}, but has shape {}", name, kinds[rank - 1],
        tensor.sizes());
}

void check_batches(const Tensor& left, const Tensor& right) {
  check_rank("batch1", left, 3);
  check_rank("batch2", right, 3);
  check(left.size(0) == right.size(0),
        "the batches must be equally long, but have shapes {} and {}", left.sizes(), right.sizes());
}

DType product_dtype(const Tensor& left, const Tensor& right) {
  const DType dtype = left.dtype();
  check(dtype == right.dtype(), "the operands must have the same dtype, but are {} and {}", dtype,
        right.dtype());
  if (dtype == DType::Bool || is_wide_unsigned(dtype) || is_complex(dtype)) fail_unsupported(dtype);
  return dtype;
}

void check_broadcasts(const Tensor& addend, IntList product) {
  check(is_expandable(addend.sizes(), product),
        "the tensor to add has shape {}, which does not broadcast to the product's shape {}",
        addend.sizes(), product);
}

// The product's own spec, once `input` is known to fit it.
TensorSpec with_addend(const Tensor& input, TensorSpec product, Scalar beta, Scalar alpha) {
  check(input.dtype() == product.dtype,
        "the tensor to add must have the same dtype as the product, but they are {} and {}",
        input.dtype(), product.dtype);
  check_broadcasts(input, product.sizes);
  beta.check_fits(is_half(product.dtype) ? DType::Float32 : product.dtype);
  alpha.check_fits(is_half(product.dtype) ? DType::Float32 : product.dtype);
  return product;
}

// The dimensions before the last two.
IntList batch_sizes(const Tensor& tensor) {
  return tensor.sizes().first(tensor.dim() > 2 ? tensor.dim() - 2 : 0);
}

IntList leading_sizes(const Tensor& tensor) { return tensor.sizes().first(tensor.dim() - 1); }

Dims joined(IntList first, IntList second) {
  Dims sizes = first;
  sizes.append(second);
  return sizes;
}

Tensor transposed(const Tensor& matrices) { return ops::transpose(matrices, -2, -1); }

// The matrix whose rows are the vectors along the last dimension.
Tensor as_rows(const Tensor& tensor) {
  return ops::reshape(tensor, {element_count(leading_sizes(tensor)), tensor.size(-1)});
}

// Whether `as_rows` needs no copy.
bool has_even_rows(const Tensor& tensor) {
  for (int64_t dim = 0; dim + 2 < tensor.dim() && !tensor.is_contiguous(); ++dim) {
    if (tensor.stride(dim) != tensor.stride(dim + 1) * tensor.size(dim + 1)) return false;
  }
  return true;
}

// A batch times one matrix or vector, as a single tall product.
Tensor multiply_folded(const Tensor& batch, const Tensor& other) {
  const Tensor rows = as_rows(batch);
  const Tensor product = other.dim() == 2 ? ops::mm(rows, other) : ops::mv(rows, other);
  return ops::_unsafe_view(product, joined(leading_sizes(batch), other.sizes().from(1)));
}

Tensor multiply_batches(const Tensor& left, const Tensor& right) {
  // A factor that is broadcast would get one gradient for each matrix of the batch, only to have
  // them added up. Folding avoids that, and is then worth a copy.
  if (right.dim() <= 2 && (right.requires_grad() || has_even_rows(left))) {
    return multiply_folded(left, right);
  }
  if (left.dim() == 1 && left.requires_grad()) return multiply_folded(transposed(right), left);
  if (left.dim() == 2 && left.requires_grad()) {
    return ops::contiguous(transposed(multiply_folded(transposed(right), ops::t(left))));
  }
  const Tensor product = ops::_broadcast_bmm(left.dim() == 1 ? ops::unsqueeze(left, 0) : left,
                                             right.dim() == 1 ? ops::unsqueeze(right, 1) : right);
  Dims sizes = product.sizes();
  if (left.dim() == 1) sizes.erase(sizes.size() - 2);
  if (right.dim() == 1) sizes.pop_back();
  return ops::_unsafe_view(product, sizes);
}

bool is_stored_by_columns(const Tensor& matrices) {
  return matrices.stride(-2) == 1 && matrices.stride(-1) != 1;
}

Tensor multiply(const Tensor& left, const Tensor& right) {
  return left.dim() == 2 && right.dim() == 2 ? ops::mm(left, right)
                                             : ops::_broadcast_bmm(left, right);
}

}  // namespace

namespace shape {

TensorSpec broadcast_bmm(const Tensor& input, const Tensor& mat2) {
  check(input.dim() >= 2 && mat2.dim() >= 2, "expected matrices, but got shapes {} and {}",
        input.sizes(), mat2.sizes());
  const IntList left = input.sizes().last(2);
  const IntList right = mat2.sizes().last(2);
  check(left[1] == right[0], "mat1 and mat2 shapes cannot be multiplied ({}x{} and {}x{})", left[0],
        left[1], right[0], right[1]);
  Dims sizes = broadcast_sizes(batch_sizes(input), batch_sizes(mat2));
  sizes.append({left[0], right[1]});
  return {sizes, product_dtype(input, mat2)};
}

TensorSpec mm(const Tensor& input, const Tensor& mat2) {
  check_rank("mat1", input, 2);
  check_rank("mat2", mat2, 2);
  return broadcast_bmm(input, mat2);
}

TensorSpec bmm(const Tensor& input, const Tensor& mat2) {
  check_batches(input, mat2);
  return broadcast_bmm(input, mat2);
}

TensorSpec mv(const Tensor& input, const Tensor& vec) {
  check_rank("the first factor", input, 2);
  check_rank("the second factor", vec, 1);
  check(input.size(1) == vec.size(0),
        "size mismatch: a matrix of shape {} cannot multiply a vector of {} elements",
        input.sizes(), vec.size(0));
  return {leading_sizes(input), product_dtype(input, vec)};
}

TensorSpec dot(const Tensor& input, const Tensor& tensor) {
  check_rank("the first factor", input, 1);
  check_rank("the second factor", tensor, 1);
  check(input.numel() == tensor.numel(),
        "the vectors must have the same number of elements, but have {} and {}", input.numel(),
        tensor.numel());
  return {IntList{}, product_dtype(input, tensor)};
}

TensorSpec addmm(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta,
                 Scalar alpha) {
  return with_addend(input, mm(mat1, mat2), beta, alpha);
}

TensorSpec baddbmm(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta,
                   Scalar alpha) {
  return with_addend(input, bmm(batch1, batch2), beta, alpha);
}

TensorSpec addmv(const Tensor& input, const Tensor& mat, const Tensor& vec, Scalar beta,
                 Scalar alpha) {
  return with_addend(input, mv(mat, vec), beta, alpha);
}

TensorSpec addbmm(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta,
                  Scalar alpha) {
  const TensorSpec products = bmm(batch1, batch2);
  return with_addend(input, {IntList(products.sizes).last(2), products.dtype}, beta, alpha);
}

// Alone among the products, this one promotes its operands and takes bools.
TensorSpec addr(const Tensor& input, const Tensor& vec1, const Tensor& vec2, Scalar beta,
                Scalar alpha) {
  check_rank("vec1", vec1, 1);
  check_rank("vec2", vec2, 1);
  const Dims sizes{vec1.numel(), vec2.numel()};
  check_broadcasts(input, sizes);
  const DType dtype = promote(input.dtype(), promote(vec1.dtype(), vec2.dtype()));
  for (const Scalar factor : {beta, alpha}) {
    check(factor.category() == Category::Bool
              ? dtype == DType::Bool
              : factor.category() <= std::max(category_of(dtype), Category::Integer),
          "a factor of {} does not suit a result of dtype {}", factor, dtype);
  }
  return {sizes, dtype};
}

}  // namespace shape

namespace gradient {

Tensor left_factor(const Tensor& grad, const Tensor& left_layout, const Tensor& right) {
  if (is_stored_by_columns(left_layout)) return transposed(multiply(right, transposed(grad)));
  return multiply(grad, transposed(right));
}

Tensor right_factor(const Tensor& grad, const Tensor& left, const Tensor& right_layout) {
  if (is_stored_by_columns(right_layout)) return transposed(multiply(transposed(grad), left));
  return multiply(transposed(left), grad);
}

Tensor scaled(const Tensor& grad, Scalar factor) {
  return factor.to<double>() == 1 ? grad : grad * factor;
}

}  // namespace gradient

namespace complex_form {

Tensor addbmm(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta,
              Scalar alpha) {
  check_batches(batch1, batch2);
  const Tensor left = ops::flatten(ops::transpose(batch1, 0, 1), 1);
  return ops::addmm(input, left, as_rows(batch2), beta, alpha);
}

Tensor addmv(const Tensor& input, const Tensor& mat, const Tensor& vec, Scalar beta, Scalar alpha) {
  check_rank("the first factor", mat, 2);
  check_rank("the second factor", vec, 1);
  check_broadcasts(input, leading_sizes(mat));
  return ops::ravel(ops::addmm(input, ops::unsqueeze(vec, 0), ops::t(mat), beta, alpha));
}

Tensor addr(const Tensor& input, const Tensor& vec1, const Tensor& vec2, Scalar beta,
            Scalar alpha) {
  const DType dtype = shape::addr(input, vec1, vec2, beta, alpha).dtype;
  return ops::addmm(ops::to(input, dtype), ops::unsqueeze(ops::to(vec1, dtype), 1),
                    ops::unsqueeze(ops::to(vec2, dtype), 0), beta, alpha);
}

}  // namespace complex_form

namespace composite {

Tensor addbmm_in_place(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta,
                       Scalar alpha) {
  const Tensor result = ops::addbmm(input, batch1, batch2, beta, alpha);
  if (result.sizes() != input.sizes()) ops::resize_(input, result.sizes());
  return ops::copy_(input, result);
}

Tensor matmul(const Tensor& input, const Tensor& other) {
  check(input.dim() > 0 && other.dim() > 0,
        "both arguments need to be at least 1D, but have shapes {} and {}", input.sizes(),
        other.sizes());
  if (input.dim() > 2 || other.dim() > 2) {
    check(input.size(-1) == other.size(other.dim() == 1 ? 0 : -2),
          "mat1 and mat2 shapes cannot be multiplied ({} and {})", input.sizes(), other.sizes());
    return multiply_batches(input, other);
  }
  if (input.dim() == 2) return other.dim() == 2 ? ops::mm(input, other) : ops::mv(input, other);
  if (other.dim() == 1) return ops::dot(input, other);
  return ops::squeeze(ops::mm(ops::unsqueeze(input, 0), other), 0);
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  check(input.dim() > 0, "input needs to be at least 1D, but has no dimensions");
  check(weight.dim() == 1 || weight.dim() == 2,
        "the weight must be a matrix or a vector, but has shape {}", weight.sizes());
  check(input.size(-1) == weight.size(-1),
        "input has {} features (shape {}) but the weight expects {} (shape {}), so their shapes "
        "cannot be multiplied",
        input.size(-1), input.sizes(), weight.size(-1), weight.sizes());
  const Tensor columns = ops::t(weight);
  if (!bias.defined()) return ops::matmul(input, columns);
  if (input.dim() == 2) return ops::addmm(bias, input, columns);
  if (weight.dim() == 2 && bias.dim() == 1) {
    const Tensor rows = ops::addmm(bias, as_rows(input), columns);
    return ops::view(rows, joined(leading_sizes(input), {weight.size(0)}));
  }
  const Tensor product = ops::matmul(input, columns);
  check_broadcasts(bias, product.sizes());
  return product + bias;
}

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias) {
  check(input1.dim() > 0 && input2.dim() > 0 && leading_sizes(input1) == leading_sizes(input2),
        "the inputs must agree in all but their last dimension, but have shapes {} and {}",
        input1.sizes(), input2.sizes());
  check_rank("the weight", weight, 3);
  check(weight.sizes().last(2) == IntList{input1.size(-1), input2.size(-1)},
        "the inputs have {} and {} features, which does not suit a weight of shape {}",
        input1.size(-1), input2.size(-1), weight.sizes());
  const int64_t features = weight.size(0);
  if (bias.defined()) {
    check(bias.sizes() == IntList{features}, "the bias must have shape [{}], not {}", features,
          bias.sizes());
  }
  const Tensor second = ops::mm(as_rows(input2), ops::t(as_rows(weight)));
  const Tensor both = ops::bmm(ops::view(second, {second.size(0), features, weight.size(1)}),
                               ops::unsqueeze(as_rows(input1), 2));
  const Tensor result = ops::view(both, joined(leading_sizes(input1), {features}));
  return bias.defined() ? result + bias : result;
}

Tensor outer(const Tensor& input, const Tensor& vec2) {
  check_rank("the first factor", input, 1);
  check_rank("the second factor", vec2, 1);
  return ops::unsqueeze(input, 1) * vec2;
}

Tensor inner(const Tensor& input, const Tensor& other) {
  if (input.dim() == 0 || other.dim() == 0) return input * other;
  check(input.size(-1) == other.size(-1),
        "the last dimensions must have the same size, but the shapes are {} and {}", input.sizes(),
        other.sizes());
  return ops::_tensordot(input, other, {-1}, {-1});
}

Tensor kron(const Tensor& input, const Tensor& other) {
  const auto size_from_end = [](const Tensor& tensor, int64_t dim) {
    return -dim <= tensor.dim() ? tensor.size(dim) : 1;
  };
  Dims outer_sizes;
  Dims inner_sizes;
  Dims sizes;
  for (int64_t dim = -std::max(input.dim(), other.dim()); dim < 0; ++dim) {
    outer_sizes.append({size_from_end(input, dim), 1});
    inner_sizes.append({1, size_from_end(other, dim)});
    sizes.push_back(checked_multiply(size_from_end(input, dim), size_from_end(other, dim)));
  }
  const Tensor blocks = ops::view(input, outer_sizes) * ops::view(other, inner_sizes);
  return ops::_unsafe_view(ops::contiguous(blocks), sizes);
}

}  // namespace composite
}  // namespace glass
