// Max pooling of sequences: whole windows by the vector, and those that meet padding one by one.
#include "cpu/sequence_pooling.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"

namespace glass::cpu {

bool try_pool_sequences(const Tensor& output, const Tensor& input, const PoolAxis& axis,
                        int64_t kernel_size, int64_t stride) {
  constexpr int64_t widest_vector = 16;
  if (input.dtype() != DType::Float32 || !input.is_contiguous() || !output.is_contiguous())
    return false;
  const auto is_whole = [&](const Window& window) { return window.count == kernel_size; };
  const int64_t whole = std::count_if(axis.windows, axis.windows + axis.outputs, is_whole);
  const int64_t first =
      std::find_if(axis.windows, axis.windows + axis.outputs, is_whole) - axis.windows;
  if (whole < widest_vector) return false;
  const auto kernel = with_isa([]<Isa isa>() { return PoolKernels<isa, float>::max_along_row; });
  parallel_for(
      input.numel() / axis.inputs, grain_for(axis.inputs), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          const float* values = input.data<float>() + row * axis.inputs;
          float* maxima = output.data<float>() + row * axis.outputs;
          const auto pool_edge = [&](int64_t from, int64_t to) {
            for (int64_t i = from; i < to; ++i) {
              maxima[i] = -INFINITY;
              for (int64_t tap = 0; tap < axis.windows[i].count; ++tap) {
                const float value = values[axis.windows[i].first + tap * axis.dilation];
                if (value > maxima[i] || std::isnan(value)) maxima[i] = value;
              }
            }
          };
          const Window window = axis.windows[first];
          pool_edge(0, first);
          kernel(values + window.first, maxima + first, whole, window.count, stride, axis.dilation);
          pool_edge(first + whole, axis.outputs);
        }
      });
  return true;
}

}  // namespace glass::cpu
