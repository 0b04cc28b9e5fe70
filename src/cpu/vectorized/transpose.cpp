// The transposing copy, built for each instruction set.
#include "cpu/transpose.h"

#include "cpu/simd_transpose.h"

namespace glass::cpu {

template <Isa isa>
void Transpose<isa>::run(const float* source, int64_t source_stride, float* target,
                         int64_t target_stride, int64_t rows, int64_t columns) {
  simd::transpose_matrix(source, source_stride, target, target_stride, rows, columns);
}

template struct Transpose<this_isa>;

}  // namespace glass::cpu
