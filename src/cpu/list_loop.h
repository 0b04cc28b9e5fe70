// Walks several lists of floating tensors together, as one job for the thread pool. Item i of each
// list has the same shape, and any dtype and strides.
#pragma once

#include "core/function_ref.h"
#include "ops/tensor_lists.h"

namespace glass::cpu {

class ListLoop {
 public:
  static constexpr int max_lists = 5;

  // A run of elements from one item of each list, as arrays of float32 or of float64.
  struct Piece {
    int64_t index;  // the pieces are cut by size alone, and numbered in order
    int64_t item;
    int64_t count;
    DType dtype;
    void* arrays[max_lists];
  };

  // The first list chooses the dtype and the order of the elements. A later list may be empty,
  // and then gives null pointers.
  ListLoop(Span<TensorList> lists, IsWritten is_written);

  int64_t piece_count() const { return pieces_.size(); }
  void run(FunctionRef<void(const Piece&)> body) const;

 private:
  struct Start {
    int64_t item;
    int64_t element;
  };

  const Tensor& operand(int64_t list, int64_t item) const;
  void fill_stand_ins(int64_t item) const;
  void write_back(int64_t item) const;
  void run_piece(int64_t index, FunctionRef<void(const Piece&)> body) const;

  Span<TensorList> lists_;
  IsWritten is_written_;
  SmallVector<Start, 32> pieces_;
  int64_t element_count_ = 0;
  // Dense copies of the tensors whose elements are not in the first list's order, by item and list.
  Tensors stand_ins_;
};

}  // namespace glass::cpu
