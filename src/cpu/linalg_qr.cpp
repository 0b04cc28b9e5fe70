// The QR factorisation and products of Householder reflections, by LAPACK.
#include "generated/linalg_qr.h"

#include "cpu/copy.h"
#include "cpu/lapack.h"
#include "ops/linalg.h"

namespace glass::cpu {
namespace {

// Replaces the reflections in the first columns of `q` by the columns of their product.
void multiply_out(const Tensor& q, const Tensor& tau) {
  lapack(is_complex(q.dtype()) ? "ungqr" : "orgqr",
         {q.size(-2), q.size(-1), tau.size(-1), matrices(q), vectors(contiguous(tau)),
          workspace(q.dtype())});
}

}  // namespace

void geqrf(const Tensor& packed, const Tensor& tau, const Tensor& input) {
  copy_elements(packed, input);
  lapack("geqrf", {input.size(-2), input.size(-1), matrices(packed), vectors(tau),
                   workspace(input.dtype())});
}

void qr(const Tensor& q, const Tensor& r, const Tensor& a, std::string_view mode) {
  const auto [packed, tau] = ops::geqrf(a);
  copy_elements(r, linalg::first_rows(packed, r.size(-2)));
  keep_triangle(r, true);
  if (mode == "r") return;
  const int64_t count = tau.size(-1);
  copy_elements(linalg::first_columns(q, count), linalg::first_columns(packed, count));
  multiply_out(q, tau);
}

void householder_product(const Tensor& result, const Tensor& input, const Tensor& tau) {
  copy_elements(result, input);
  multiply_out(result, tau);
}

void ormqr(const Tensor& result, const Tensor& input, const Tensor& tau, const Tensor& other,
           bool left, bool transpose) {
  copy_elements(result, other);
  const bool has_parts = is_complex(input.dtype());
  const char adjoint = has_parts ? 'C' : 'T';
  // The routine writes to the reflections' diagonal while it works, so it gets a copy.
  lapack(has_parts ? "unmqr" : "ormqr",
         {left ? 'L' : 'R', transpose ? adjoint : 'N', other.size(-2), other.size(-1), tau.size(-1),
          matrices(copy_by_columns(input)), vectors(contiguous(tau)), matrices(result),
          workspace(input.dtype())});
}

}  // namespace glass::cpu
