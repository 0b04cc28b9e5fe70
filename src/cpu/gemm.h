// Matrix products on raw memory, in float32 and float64.
#pragma once

#include <cstdint>

namespace glass::cpu {

// Where the elements of a batch of matrices lie. Strides count elements, and 0 broadcasts.
template <class T>
struct Matrix {
  T* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
  int64_t batch_stride = 0;

  T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  // The part that starts at the given element.
  Matrix from(int64_t row, int64_t column, int64_t batch = 0) const {
    if (data == nullptr) return *this;
    return {&(*this)(row, column) + batch * batch_stride, row_stride, column_stride, batch_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride, batch_stride}; }
  operator Matrix<const T>() const { return {data, row_stride, column_stride, batch_stride}; }
};

// c = alpha * a @ b + beta * addend, for each matrix of the batch.
template <class T>
struct Gemm {
  int64_t rows = 0;     // of a and c
  int64_t columns = 0;  // of b and c
  int64_t depth = 0;    // the length of each sum
  Matrix<const T> a = {};
  Matrix<const T> b = {};
  Matrix<T> c = {};
  // Optional, and not read if beta is 0. A bias is an addend with a stride of 0. To accumulate,
  // pass c itself; c may overlap nothing else.
  Matrix<const T> addend = {};
  T alpha = 1;
  T beta = 1;
  int64_t batches = 1;

  // The `count` products of the batch that start at `first`.
  Gemm batch(int64_t first, int64_t count = 1) const {
    Gemm part = *this;
    part.a = a.from(0, 0, first);
    part.b = b.from(0, 0, first);
    part.c = c.from(0, 0, first);
    part.addend = addend.from(0, 0, first);
    part.batches = count;
    return part;
  }
};

// Uses the thread pool, or only the calling thread when called from a parallel task.
template <class T>
void gemm(const Gemm<T>& product);

}  // namespace glass::cpu
