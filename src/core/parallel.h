// The one thread pool.
//
// Note [Same bits at any thread count]
// `parallel_for` cuts its range by the number of threads, so it suits work whose result does not
// depend on the cuts. A sum that spans threads must be cut by size alone: make the pieces with
// `parallel_tasks`, and add them up in order.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace glass {

int thread_count();
void set_thread_count(int count);

// Calls `body(begin, end)` over pieces of [0, count), each at least `grain` long.
// Nested calls run on the calling thread. The first exception is thrown again in the caller.
void parallel_for(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);

// Calls `task(index)` once for each index in [0, count). Each thread starts on its own stretch of
// neighbouring indices, which keeps data in its cache from call to call, and then helps the others.
void parallel_tasks(int64_t count, FunctionRef<void(int64_t)> task);

// How many simple element operations it takes to repay handing work to another thread.
inline constexpr int64_t elements_per_grain = 16384;

// The grain for a loop whose every step touches `elements` elements.
constexpr int64_t grain_for(int64_t elements) {
  return elements_per_grain / (elements > 0 ? elements : 1) + 1;
}

constexpr int64_t divide_up(int64_t count, int64_t piece) { return (count + piece - 1) / piece; }
constexpr int64_t round_up(int64_t count, int64_t piece) { return divide_up(count, piece) * piece; }

}  // namespace glass
