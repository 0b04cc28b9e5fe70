// Walks several strided operands together. It orders and merges the dimensions, splits the work
// among threads, and hands each run of the fastest dimension to an inner loop:
//
//   StridedLoop loop(result.sizes(), {result, input});
//   loop.run([](char* const* data, const int64_t* steps, int64_t count) { ... });
//
// It is not a template, so a kernel pays to compile only its inner loop.
#pragma once

#include "core/function_ref.h"
#include "core/parallel.h"
#include "core/tensor.h"

namespace glass::cpu {

// Memory seen through strides. Its dimensions line up with the loop's last ones, and one of size 1
// is broadcast.
struct Strided {
  Strided(const Tensor& tensor)
      : Strided(tensor.bytes(), tensor.sizes(), tensor.strides(), tensor.element_size()) {}
  Strided(char* data, IntList sizes, IntList strides, int64_t element_size)
      : data(data), sizes(sizes), strides(strides), element_size(element_size) {}

  char* data;
  IntList sizes;
  IntList strides;
  int64_t element_size;
};

class StridedLoop {
 public:
  static constexpr int max_operands = 8;
  // Operand k has `count` elements, from `data[k]`, `steps[k]` bytes apart.
  using Inner = FunctionRef<void(char* const* data, const int64_t* steps, int64_t count)>;

  enum class Order : uint8_t {
    Memory,   // whichever suits the operands' strides, the first operand's above all
    Logical,  // row by row, as if all were contiguous
  };

  StridedLoop(IntList sizes, Span<Strided> operands, Order order = Order::Memory);

  // On the pool, in pieces of at least `grain` elements.
  void run(Inner inner, int64_t grain = elements_per_grain) const;
  // On this thread, in order: for writes that may land on one element twice.
  void run_serially(Inner inner) const { run_range(0, count_, inner); }
  void run_range(int64_t begin, int64_t end, Inner inner) const;

  // The dimensions that remain after merging, fastest first. There is always at least one.
  struct Dimension {
    int64_t size;
    int64_t steps[max_operands];
  };
  Span<Dimension> dimensions() const { return dimensions_; }
  int64_t count() const { return count_; }
  // A loop over the starts of the runs, for runs too short to be worth a call. It needs two
  // dimensions.
  StridedLoop without_fastest() const;

 private:
  SmallVector<Dimension, 5> dimensions_;
  char* data_[max_operands] = {};
  int64_t operand_count_;
  int64_t count_;
};

}  // namespace glass::cpu
