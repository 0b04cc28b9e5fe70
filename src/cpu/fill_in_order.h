// Fills a tensor of any dtype and strides from a sequence that must be made in order.
#pragma once

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/strided_loop.h"

namespace glass::cpu {

inline constexpr int64_t fill_batch = 1024;

// `make(values, count)` writes the next `count` values, at most `fill_batch` at a time. They go
// into `target` in the order of its memory. T is float, double or int64_t.
template <class T>
void fill_in_order(const Tensor& target, FunctionRef<void(T*, int64_t)> make) {
  constexpr DType floating = sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  constexpr DType made = std::is_integral_v<T> ? DType::Int64 : floating;
  const ConvertLoop convert_run = find_convert_loop(target.dtype(), made);
  StridedLoop(target.sizes(), {target})
      .run_serially([&](char* const* data, const int64_t* steps, int64_t count) {
        for (int64_t start = 0; start < count; start += fill_batch) {
          const int64_t length = std::min(fill_batch, count - start);
          char* run = data[0] + start * steps[0];
          if (target.dtype() == made && steps[0] == sizeof(T)) {
            make(reinterpret_cast<T*>(run), length);
          } else {
            T values[fill_batch];
            make(values, length);
            convert_run(run, steps[0], reinterpret_cast<char*>(values), sizeof(T), length);
          }
        }
      });
}

// The same, from a function that returns one value at a time.
template <class T, class Next>
void fill_one_by_one(const Tensor& target, Next next) {
  fill_in_order<T>(target, [&](T* values, int64_t count) {
    for (int64_t i = 0; i < count; ++i) values[i] = next();
  });
}

}  // namespace glass::cpu
