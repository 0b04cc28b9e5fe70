// Shapes, composites and gradients of the rank, the pseudoinverse and least squares.
#include "ops/linalg_rank.h"

#include <cctype>

#include "core/modes.h"
#include "generated/comparison.h"
#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/extremes.h"
#include "generated/factories.h"
#include "generated/linalg_eigen.h"
#include "generated/linalg_rank.h"
#include "generated/matmul.h"
#include "generated/reduction.h"
#include "generated/views.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass {

using namespace linalg;

namespace {

// How much of the largest singular value may be rounding.
double default_tolerance(const Tensor& input) {
  const double epsilon = real_dtype(input.dtype()) == DType::Float32 ? 0x1p-23 : 0x1p-52;
  return epsilon * static_cast<double>(std::max(input.size(-2), input.size(-1)));
}

Tensor as_tolerance(std::optional<double> number, const Tensor& input) {
  return number ? Tensor::scalar(*number, DType::Float64, input.device()) : Tensor();
}

Tensor as_tolerance(const Value& operand, const Tensor& input) {
  if (operand.is_tensor()) return operand.tensor();
  check(!operand.scalar().is_complex(), "a tolerance cannot be complex");
  return as_tolerance(std::optional(operand.scalar().to<double>()), input);
}

// Checks the arguments, and returns the batch that the matrices and the tolerances broadcast to.
Dims batch_with_tolerances(const Tensor& input, const Tensor& atol, const Tensor& rtol,
                           bool hermitian) {
  hermitian ? check_square_matrices(input) : check_matrices(input);
  Dims batch = batch_of(input);
  for (const Tensor& tolerance : {atol, rtol}) {
    if (!tolerance.defined()) continue;
    check(!is_complex(tolerance.dtype()), "a tolerance cannot be complex");
    batch = broadcast_sizes(batch, tolerance.sizes());
  }
  return batch;
}

}  // namespace

Tensor linalg::is_significant(const Tensor& values, const Tensor& input, const Tensor& atol,
                              const Tensor& rtol) {
  const auto widened = [](const Tensor& tolerance) {
    return ops::unsqueeze(ops::to(tolerance, DType::Float64), -1);
  };
  const Tensor sizes = ops::to(ops::abs(values), DType::Float64);
  Tensor relative =
      widened(rtol.defined() ? rtol : as_tolerance(std::optional(default_tolerance(input)), input));
  // An absolute tolerance that is given alone takes the place of the relative one.
  if (atol.defined() && !rtol.defined())
    relative = ops::where(ops::gt(widened(atol), 0), 0, relative);
  const Tensor threshold = relative * ops::amax(sizes, IntList{-1}, true);
  return ops::gt(sizes, atol.defined() ? ops::maximum(widened(atol), threshold) : threshold);
}

namespace shape {

TensorSpec pinv(const Tensor& input, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  const Dims batch = batch_with_tolerances(input, atol, rtol, hermitian);
  return {joined(batch, {input.size(-1), input.size(-2)}), input.dtype()};
}

std::array<TensorSpec, 3> least_squares(const Tensor& a, const Tensor& b, double /*rcond*/,
                                        std::string_view driver) {
  check_matrices(a);
  check_has_matrices(b);
  check_same_dtype(a, b);
  check(batch_of(a) == batch_of(b) && a.size(-2) == b.size(-2),
        "the matrices and the right-hand side must have as many rows, but have shapes {} and {}",
        a.sizes(), b.sizes());
  const bool finds_values = driver == "gelsd" || driver == "gelss";
  check(finds_values || driver == "gels" || driver == "gelsy",
        "the driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', not '{}'", driver);
  // The solution is the top of the array in which LAPACK was given the right-hand side.
  TensorSpec solution =
      by_columns(batch_of(a), std::max(a.size(-2), a.size(-1)), b.size(-1), a.dtype());
  solution.sizes[a.dim() - 2] = a.size(-1);
  const Dims none(1, 0);
  return {solution, TensorSpec(driver == "gels" ? IntList(none) : batch_of(a), DType::Int64),
          TensorSpec(finds_values ? joined(batch_of(a), {shorter_side(a)}) : none,
                     real_dtype(a.dtype()))};
}

}  // namespace shape

namespace composite {
namespace {

// Undoes the broadcast of `batch` in a result that depends on those matrices alone.
Tensor for_batch(Tensor result, IntList batch) {
  for (int64_t dim = 0; dim < batch.size(); ++dim) {
    if (batch[dim] < result.size(dim)) result = ops::slice(result, dim, 0, 1);
  }
  return result;
}

Tensor squared_sizes(const Tensor& tensor) { return ops::real(tensor * ops::conj(tensor)); }

}  // namespace

Tensor matrix_rank(const Tensor& input, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  const Dims batch = batch_with_tolerances(input, atol, rtol, hermitian);
  if (input.numel() == 0) return ops::new_zeros(input, batch, DType::Int64);
  const GradMode no_grad(false);
  const Tensor values = hermitian ? ops::linalg_eigvalsh(input) : ops::linalg_svdvals(input);
  return ops::sum(is_significant(values, input, atol, rtol), IntList{-1});
}

Tensor matrix_rank(const Tensor& input, std::optional<double> atol, std::optional<double> rtol,
                   bool hermitian) {
  return matrix_rank(input, as_tolerance(atol, input), as_tolerance(rtol, input), hermitian);
}

Tensor matrix_rank(const Tensor& input, Operand tol, bool hermitian) {
  const Tensor zero = Tensor::scalar(0, DType::Float64, input.device());
  return matrix_rank(input, as_tolerance(Value(tol), input), zero, hermitian);
}

Tensor pinv(const Tensor& input, std::optional<double> atol, std::optional<double> rtol,
            bool hermitian) {
  return ops::linalg_pinv(input, as_tolerance(atol, input), as_tolerance(rtol, input), hermitian);
}

Tensor pinv(const Tensor& input, Operand rcond, bool hermitian) {
  return ops::linalg_pinv(input, Tensor(), as_tolerance(Value(rcond), input), hermitian);
}

Tensor pinverse(const Tensor& input, double rcond) {
  return pinv(input, std::nullopt, std::optional(rcond), false);
}

std::array<Tensor, 4> lstsq(const Tensor& input, const Tensor& b, std::optional<double> rcond,
                            std::optional<std::string_view> driver) {
  check_matrices(input);
  check(b.dim() == input.dim() || b.dim() == input.dim() - 1,
        "the right-hand side must have as many dimensions as the matrices, or one fewer, but the "
        "shapes are {} and {}",
        b.sizes(), input.sizes());
  const bool is_vector = holds_vectors(input, b);
  const Tensor columns = is_vector ? ops::unsqueeze(b, -1) : b;
  const Dims batch = broadcast_sizes(batch_of(input), batch_of(columns));
  const auto expanded = [&](const Tensor& matrices) {
    return ops::expand(matrices, joined(batch, matrices.sizes().last(2)));
  };
  std::string routine(driver.value_or("gelsy"));
  for (char& letter : routine)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto [solution, rank, values] = ops::_linalg_lstsq(
      expanded(input), expanded(columns), rcond.value_or(default_tolerance(input)), routine);

  // As in PyTorch, residuals are for tall matrices that are all known or taken to have full rank.
  bool has_residuals = input.size(-2) > input.size(-1) && routine != "gelsy";
  if (has_residuals && !rank.is_meta()) {
    has_residuals = ops::all(ops::eq(rank, input.size(-1))).item().to<bool>();
  }
  const Tensor residuals =
      has_residuals ? ops::sum(squared_sizes(ops::matmul(input, solution) - columns), IntList{-2})
                    : placeholder(values);
  return {is_vector ? ops::squeeze(solution, int64_t{-1}) : solution, residuals,
          routine == "gels" ? rank : for_batch(rank, batch_of(input)),
          values.dim() > batch.size() ? for_batch(values, batch_of(input)) : values};
}

}  // namespace composite

namespace gradient {

// While the rank stays the same, dX = -X dA X + X X^H dA^H (I - A X) + (I - X A) dA^H X^H X.
// The products are grouped so that no square of the longer side is formed.
Tensor pinv(const Tensor& grad, const Tensor& input, const Tensor& result) {
  if (input.size(-2) < input.size(-1)) {
    return transposed(pinv(transposed(grad), transposed(input), transposed(result)));
  }
  const Tensor xh = adjoint(result);
  const Tensor overlap = ops::matmul(grad, xh);
  const Tensor left = ops::matmul(adjoint(grad), ops::matmul(result, xh));
  const Tensor right = adjoint(overlap);
  const Tensor middle = right - ops::matmul(right, ops::matmul(result, input)) - overlap;
  return ops::matmul(xh, middle) + left - ops::matmul(input, ops::matmul(result, left));
}

// X = pinv(A) B
std::array<Tensor, 2> least_squares(const Tensor& grad, const Tensor& a, const Tensor& b,
                                    double rcond, IntList wanted) {
  const Tensor inverse = composite::pinverse(a, rcond < 0 ? default_tolerance(a) : rcond);
  return {wanted[0] != 0 ? pinv(ops::matmul(grad, adjoint(b)), a, inverse) : Tensor(),
          wanted[1] != 0 ? ops::matmul(adjoint(inverse), grad) : Tensor()};
}

}  // namespace gradient
}  // namespace glass
