// The kernels of the three Fourier primitives.
#include "cpu/fft.h"

#include "core/parallel.h"
#include "generated/fft.h"

namespace glass::cpu {
namespace {

void transform(FourierResult kind, const Tensor& result, const Tensor& input, IntList dim,
               int64_t scaling, bool forward) {
  // SciPy has its own threads, which sleep between calls and take a while to wake.
  constexpr int64_t elements_worth_threads = 1 << 16;
  check(fourier_transform != nullptr, ErrorKind::NotImplemented,
        "Fourier transforms come from SciPy, which needs Python");
  Dims wrapped;
  for (const int64_t each : dim) wrapped.push_back(wrap_dim(each, input.dim()));
  const int threads = result.numel() < elements_worth_threads ? 1 : thread_count();
  fourier_transform(kind, result, input, wrapped, scaling, forward, threads);
}

}  // namespace

decltype(fourier_transform) fourier_transform = nullptr;

void fft_to_complex(const Tensor& result, const Tensor& input, IntList dim, int64_t scaling,
                    bool forward) {
  transform(FourierResult::Complex, result, input, dim, scaling, forward);
}

void fft_to_half(const Tensor& result, const Tensor& input, IntList dim, int64_t scaling,
                 bool forward) {
  transform(FourierResult::Half, result, input, dim, scaling, forward);
}

void fft_to_real(const Tensor& result, const Tensor& input, IntList dim, int64_t scaling,
                 bool forward, int64_t /*length*/) {
  transform(FourierResult::Real, result, input, dim, scaling, forward);
}

}  // namespace glass::cpu
