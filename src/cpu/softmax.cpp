// Kernels of softmax and its gradients: they share out the lines among the threads.
#include "generated/softmax.h"

#include "cpu/copy.h"
#include "cpu/lines.h"
#include "cpu/vectorized/softmax.h"

namespace glass::cpu {
namespace {

void forward(const Tensor& result, const Tensor& input, int64_t dim, bool logarithm) {
  const Tensor scores = contiguous(input, result.dtype());
  const Lines lines(result.sizes(), dim);
  visit_float(result.dtype(), [&]<class T>() {
    const auto kernel = with_isa([]<Isa isa>() { return SoftmaxKernels<isa, T>::forward; });
    lines.for_each_strip(softmax_strip_width, [&](int64_t line, int64_t count) {
      const int64_t at = lines.start_of(line);
      kernel({count, lines.length, lines.inner, logarithm}, result.data<T>() + at,
             scores.data<T>() + at, nullptr);
    });
  });
}

void backward(const Tensor& result, const Tensor& grad_output, const Tensor& output, int64_t dim,
              bool logarithm) {
  const Tensor grads = contiguous(grad_output, result.dtype());
  const Tensor outputs = contiguous(output);
  const Lines lines(result.sizes(), dim);
  visit_float(result.dtype(), [&]<class T>() {
    const auto kernel = with_isa([]<Isa isa>() { return SoftmaxKernels<isa, T>::backward; });
    lines.for_each_strip(softmax_strip_width, [&](int64_t line, int64_t count) {
      const int64_t at = lines.start_of(line);
      kernel({count, lines.length, lines.inner, logarithm}, result.data<T>() + at,
             grads.data<T>() + at, outputs.data<T>() + at);
    });
  });
}

}  // namespace

void softmax(const Tensor& result, const Tensor& input, int64_t dim,
             std::optional<DType> /*dtype*/) {
  forward(result, input, dim, /*logarithm=*/false);
}

void log_softmax(const Tensor& result, const Tensor& input, int64_t dim,
                 std::optional<DType> /*dtype*/) {
  forward(result, input, dim, /*logarithm=*/true);
}

void softmax_backward(const Tensor& result, const Tensor& grad_output, const Tensor& output,
                      int64_t dim) {
  backward(result, grad_output, output, dim, /*logarithm=*/false);
}

void log_softmax_backward(const Tensor& result, const Tensor& grad_output, const Tensor& output,
                          int64_t dim) {
  backward(result, grad_output, output, dim, /*logarithm=*/true);
}

}  // namespace glass::cpu
