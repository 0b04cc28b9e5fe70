// Cross and dot products, chains of matrices, and powers, all in other ops.
#include "ops/linalg_product.h"

#include "generated/comparison.h"
#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/extremes.h"
#include "generated/factories.h"
#include "generated/joining.h"
#include "generated/linalg_product.h"
#include "generated/linalg_solve.h"
#include "generated/matmul.h"
#include "generated/reduction.h"
#include "generated/scan.h"
#include "generated/views.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass {

using namespace linalg;

TensorSpec shape::matrix_exp(const Tensor& input) {
  check_is_square(input);
  check_is_inexact(input);
  return {input.sizes(), input.dtype()};
}

namespace composite {
namespace {

// Finds the cheapest place to split each stretch of a chain, from the short stretches up.
class Chain {
 public:
  explicit Chain(TensorList matrices)
      : matrices_(matrices), plans_(matrices.size() * matrices.size()) {
    for (int64_t length = 1; length < matrices.size(); ++length) {
      for (int64_t first = 0; first + length < matrices.size(); ++first)
        plan(first, first + length);
    }
  }

  Tensor product(int64_t first, int64_t last) const {
    if (first == last) return matrices_[first];
    const int64_t split = plans_[at(first, last)].split;
    return ops::mm(product(first, split), product(split + 1, last));
  }

 private:
  struct Plan {
    double cost = 0;
    int64_t split = 0;  // the last matrix of the left part
  };

  int64_t at(int64_t first, int64_t last) const { return first * matrices_.size() + last; }

  void plan(int64_t first, int64_t last) {
    const double results = static_cast<double>(matrices_[first].size(0)) *
                           static_cast<double>(matrices_[last].size(1));
    Plan& best = plans_[at(first, last)];
    for (int64_t split = first; split < last; ++split) {
      const double cost = plans_[at(first, split)].cost + plans_[at(split + 1, last)].cost +
                          results * static_cast<double>(matrices_[split].size(1));
      if (split == first || cost <= best.cost) best = {cost, split};
    }
  }

  TensorList matrices_;
  std::vector<Plan> plans_;
};

}  // namespace

Tensor linalg_cross(const Tensor& input, const Tensor& other, int64_t dim) {
  check(input.dim() == other.dim(),
        "the inputs must have the same number of dimensions, but have shapes {} and {}",
        input.sizes(), other.sizes());
  check(input.size(dim) == 3 && other.size(dim) == 3,
        "dimension {} must have length 3, but the shapes are {} and {}", dim, input.sizes(),
        other.sizes());
  check_same_dtype(input, other);
  if (input.dtype() == DType::Bool) fail_unsupported(input.dtype());
  const Tensors a = ops::unbind(input, dim);
  const Tensors b = ops::unbind(other, dim);
  const auto minor = [&](int64_t i, int64_t j) { return a[i] * b[j] - a[j] * b[i]; };
  return ops::contiguous(ops::stack({minor(1, 2), minor(2, 0), minor(0, 1)}, dim));
}

Tensor older_cross(const Tensor& input, const Tensor& other, std::optional<int64_t> dim) {
  for (int64_t each = 0; !dim && each < input.dim(); ++each) {
    if (input.size(each) == 3) dim = each;
  }
  if (!dim) fail(ErrorKind::Runtime, "there is no dimension of size 3 in shape {}", input.sizes());
  return linalg_cross(input, other, *dim);
}

Tensor vecdot(const Tensor& x, const Tensor& y, int64_t dim) {
  check_is_inexact(x);
  check_same_dtype(x, y);
  if (x.dim() == 1 && x.sizes() == y.sizes() && wrap_dim(dim, 1) == 0) return ops::vdot(x, y);
  return ops::sum(ops::conj(x) * y, IntList{dim});
}

Tensor multi_dot(TensorList tensors) {
  const int64_t last = tensors.size() - 1;
  check(last >= 1, "expected at least 2 tensors, but got {}", tensors.size());
  Tensors matrices(tensors);
  if (tensors[0].dim() == 1) matrices[0] = ops::unsqueeze(tensors[0], 0);
  if (tensors[last].dim() == 1) matrices[last] = ops::unsqueeze(tensors[last], 1);
  for (int64_t i = 0; i <= last; ++i) {
    check(matrices[i].dim() == 2,
          "tensor {} has shape {}, but must be a matrix, or a vector at either end", i,
          tensors[i].sizes());
    check(i == 0 || matrices[i - 1].size(1) == matrices[i].size(0),
          "tensor {}, of shape {}, and the one before it cannot be multiplied", i,
          tensors[i].sizes());
  }
  const Tensor product = Chain(matrices).product(0, last);
  return ops::view(product, joined(tensors[0].sizes().first(tensors[0].dim() - 1),
                                   tensors[last].sizes().from(1)));
}

Tensor linalg_diagonal(const Tensor& a, int64_t offset, int64_t dim1, int64_t dim2) {
  return ops::diagonal(a, offset, dim1, dim2);
}

Tensor linalg_vander(const Tensor& x, std::optional<int64_t> columns) {
  check(x.dtype() != DType::Bool && !is_half(x.dtype()), "{} is not supported", x.dtype());
  const Tensor bases = ops::unsqueeze(x.dim() == 0 ? ops::unsqueeze(x, 0) : x, -1);
  Dims sizes = bases.sizes();
  const int64_t count = columns.value_or(bases.size(-2));
  check(count > 1, "N must be greater than 1, but is {}", count);
  sizes.back() = count - 1;
  const Tensor powers = ops::cumprod(ops::expand(bases, sizes), -1);
  return ops::cat({ops::new_ones(powers, bases.sizes()), powers}, -1);
}

Tensor matrix_power(const Tensor& input, int64_t n) {
  check_is_square(input);
  if (n == 0 || n == 1) {
    const Tensor copy = ops::clone(input, MemoryFormat::Contiguous);
    return n == 1 ? copy : ops::copy_(copy, identity_like(input));
  }
  Tensor square = n < 0 ? ops::linalg_inv(input) : input;
  Tensor result;
  for (uint64_t bits = n < 0 ? -static_cast<uint64_t>(n) : n; bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = result.defined() ? ops::matmul(result, square) : square;
    if (bits > 1) square = ops::matmul(square, square);
  }
  return result;
}

}  // namespace composite

// The exponential of [[A, E], [0, A]] has the derivative along E in its corner. E is brought to
// size 1 first, since a large one would cost squarings, and with them A's precision.
Tensor gradient::matrix_exp(const Tensor& grad, const Tensor& input) {
  if (input.numel() == 0) return grad;
  const int64_t side = input.size(-1);
  const Tensor largest = ops::amax(ops::abs(ops::detach(grad)), IntList{-2, -1}, true);
  const Tensor scale = ops::clamp_min(largest, Scalar(1));
  const Tensor block = adjoint(input);
  const Tensor top = ops::cat({block, grad / scale}, -1);
  const Tensor bottom = ops::cat({ops::zeros_like(block), block}, -1);
  const Tensor whole = ops::matrix_exp(ops::cat({top, bottom}, -2));
  return ops::slice(first_rows(whole, side), -1, side) * scale;
}

}  // namespace glass
