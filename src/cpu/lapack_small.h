// Plain versions of the commonest routines, for real matrices of a few rows. OpenBLAS takes a lock
// and a buffer for every call, which there costs several times the arithmetic.
#pragma once

#include <string_view>

#include "core/dtype.h"

namespace glass::cpu {

// The most rows or columns that a factored matrix, and the most columns that a right-hand side,
// has.
inline constexpr int64_t longest_small_side = 12;

// A function with the parameters of the LAPACK routine of that name, or null.
void* find_small_routine(std::string_view name, DType dtype);

}  // namespace glass::cpu
