// Kernels for the special functions that SciPy's compiled routines compute, element by element.
#include <cmath>

#include "core/host.h"
#include "cpu/scalar_function.h"
#include "generated/bessel.h"
#include "generated/probability.h"

namespace glass::cpu {
namespace {

// The last parameter is Cython's own, and has no effect on a plain function.
using Unary = double(double, int);
using Binary = double(double, double, int);
using Airy = void(double, double*, double*, double*, double*);

double call(Unary* routine, double x, double /*y*/) { return routine(x, 0); }
double call(Binary* routine, double x, double y) { return routine(x, y, 0); }
double call(Airy* routine, double x, double /*y*/) {
  constexpr double underflows_from = 110;  // much further out, the routine gives up with NaN
  if (x > underflows_from && std::isfinite(x)) return 0;
  double ai = 0;
  double unwanted[3];
  routine(x, &ai, &unwanted[0], &unwanted[1], &unwanted[2]);
  return ai;
}

// However small the tensors are, this runs unlocked: importing SciPy lets other threads in, and the
// pool's threads must be able to take the lock if a routine reports an error.
// See Note [No program reaches outside a storage].
template <class Routine>
void borrow(const char* name, const Tensor& result, const Tensor& x, const Tensor& y = {}) {
  const Tensor own_x = x.alias();
  const Tensor own_y = y.defined() ? y.alias() : own_x;
  const Unlocked unlocked;
  auto* routine =
      reinterpret_cast<Routine*>(host.find_routine("scipy.special.cython_special", name));
  evaluate(result, own_x, y.defined() ? Operand(own_y) : Operand(0),
           [&](double a, double b) { return call(routine, a, b); });
}

}  // namespace

void i0(const Tensor& result, const Tensor& input) { borrow<Unary>("i0", result, input); }

void i0e(const Tensor& result, const Tensor& input) { borrow<Unary>("i0e", result, input); }

void i1(const Tensor& result, const Tensor& input) { borrow<Unary>("i1", result, input); }

void i1e(const Tensor& result, const Tensor& input) { borrow<Unary>("i1e", result, input); }

void ndtri(const Tensor& result, const Tensor& input) { borrow<Unary>("ndtri", result, input); }

void bessel_j0(const Tensor& result, const Tensor& input) { borrow<Unary>("j0", result, input); }

void bessel_j1(const Tensor& result, const Tensor& input) { borrow<Unary>("j1", result, input); }

void bessel_y0(const Tensor& result, const Tensor& input) { borrow<Unary>("y0", result, input); }

void bessel_y1(const Tensor& result, const Tensor& input) { borrow<Unary>("y1", result, input); }

void modified_bessel_k0(const Tensor& result, const Tensor& input) {
  borrow<Unary>("k0", result, input);
}

void modified_bessel_k1(const Tensor& result, const Tensor& input) {
  borrow<Unary>("k1", result, input);
}

void scaled_modified_bessel_k0(const Tensor& result, const Tensor& x) {
  borrow<Unary>("k0e", result, x);
}

void scaled_modified_bessel_k1(const Tensor& result, const Tensor& x) {
  borrow<Unary>("k1e", result, x);
}

void igamma(const Tensor& result, const Tensor& input, const Tensor& other) {
  borrow<Binary>("gammainc", result, input, other);
}

void igammac(const Tensor& result, const Tensor& input, const Tensor& other) {
  borrow<Binary>("gammaincc", result, input, other);
}

// These two also have complex forms, and Cython numbers the real ones second.

void erfcx(const Tensor& result, const Tensor& input) {
  borrow<Unary>("__pyx_fuse_1erfcx", result, input);
}

void airy_ai(const Tensor& result, const Tensor& x) { borrow<Airy>("__pyx_fuse_1airy", result, x); }

}  // namespace glass::cpu
