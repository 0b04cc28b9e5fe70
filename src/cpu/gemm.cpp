// The matrix product, by its definition.
#include "cpu/gemm.h"

namespace glass::cpu {

template <class T>
void gemm(const Gemm<T>& p) {
  for (int64_t batch = 0; batch < p.batches; ++batch) {
    for (int64_t i = 0; i < p.rows; ++i) {
      for (int64_t j = 0; j < p.columns; ++j) {
        T sum = 0;
        for (int64_t k = 0; k < p.depth; ++k) {
          sum += *p.a.from(i, k, batch).data * *p.b.from(k, j, batch).data;
        }
        const bool add = p.addend.data != nullptr && p.beta != 0;
        *p.c.from(i, j, batch).data =
            p.alpha * sum + (add ? p.beta * *p.addend.from(i, j, batch).data : 0);
      }
    }
  }
}

template void gemm(const Gemm<float>&);
template void gemm(const Gemm<double>&);

}  // namespace glass::cpu
