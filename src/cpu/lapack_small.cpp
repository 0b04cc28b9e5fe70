// Gaussian elimination and Cholesky's method, as in a textbook, behind LAPACK's signatures.
#include "cpu/lapack_small.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cpu/gemm.h"

namespace glass::cpu {
namespace {

template <class T>
void getrf(const int* height, const int* width, T* data, const int* stride, int* pivots,
           int* info) {
  const Matrix<T> a{data, 1, *stride};
  const int rows = *height;
  const int columns = *width;
  for (int k = 0; k < std::min(rows, columns); ++k) {
    int largest = k;
    for (int i = k + 1; i < rows; ++i) {
      largest = std::abs(a(i, k)) > std::abs(a(largest, k)) ? i : largest;
    }
    pivots[k] = largest + 1;
    for (int j = 0; j < columns; ++j) std::swap(a(k, j), a(largest, j));
    const T pivot = a(k, k);
    if (pivot == 0 && *info == 0) *info = k + 1;
    for (int i = k + 1; i < rows; ++i) {
      const T multiple = pivot == 0 ? a(i, k) : a(i, k) / pivot;
      a(i, k) = multiple;
      for (int j = k + 1; j < columns; ++j) a(i, j) -= multiple * a(k, j);
    }
  }
}

template <class T>
void getrs(const char* operation, const int* order, const int* count, const T* factors,
           const int* factors_stride, const int* pivots, T* data, const int* stride,
           int* /*info*/) {
  const int side = *order;
  const bool is_plain = *operation == 'N';
  // The transpose's factors are U^T L^T, with the unit diagonal in the second, and the swaps last.
  const Matrix<const T> stored{factors, 1, *factors_stride};
  const Matrix<const T> a = is_plain ? stored : stored.transposed();
  for (T* x = data; x < data + *count * *stride; x += *stride) {
    for (int i = 0; is_plain && i < side; ++i) std::swap(x[i], x[pivots[i] - 1]);
    for (int i = 0; i < side; ++i) {
      T rest = x[i];
      for (int j = 0; j < i; ++j) rest -= a(i, j) * x[j];
      x[i] = is_plain ? rest : rest / a(i, i);
    }
    for (int i = side - 1; i >= 0; --i) {
      T rest = x[i];
      for (int j = side - 1; j > i; --j) rest -= a(i, j) * x[j];
      x[i] = is_plain ? rest / a(i, i) : rest;
    }
    for (int i = side - 1; !is_plain && i >= 0; --i) std::swap(x[i], x[pivots[i] - 1]);
  }
}

template <class T>
void potrf(const char* triangle, const int* order, T* data, const int* stride, int* info) {
  const Matrix<T> stored{data, 1, *stride};
  const Matrix<T> lower = *triangle == 'L' ? stored : stored.transposed();
  for (int j = 0; j < *order; ++j) {
    for (int i = j; i < *order; ++i) {
      T rest = lower(i, j);
      for (int k = 0; k < j; ++k) rest -= lower(i, k) * lower(j, k);
      if (i == j && !(rest > 0)) {
        lower(j, j) = rest;
        *info = j + 1;
        return;
      }
      lower(i, j) = i == j ? std::sqrt(rest) : rest / lower(j, j);
    }
  }
}

}  // namespace

void* find_small_routine(std::string_view name, DType dtype) {
  if (is_complex(dtype)) return nullptr;
  return visit_float(dtype, [&]<class T>() -> void* {
    if (name == "getrf") return reinterpret_cast<void*>(&getrf<T>);
    if (name == "getrs") return reinterpret_cast<void*>(&getrs<T>);
    if (name == "potrf") return reinterpret_cast<void*>(&potrf<T>);
    return nullptr;
  });
}

}  // namespace glass::cpu
