// Arithmetic on sizes and strides. Strides count elements, and are never negative.
#pragma once

#include <string>

#include "core/small_vector.h"

namespace glass {

// No tensor has more, so a set of dimensions fits in one word.
inline constexpr int64_t max_dims = 64;

enum class MemoryFormat : uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
std::string to_string(MemoryFormat format);

// Turns a negative dimension into its positive twin, or throws an IndexError. A tensor with no
// dimensions accepts 0 and -1, as if it had one.
int64_t wrap_dim(int64_t dim, int64_t rank);
// The same for several. Bit d of the result is set if d is named; naming one twice is an error.
uint64_t wrap_dims(IntList dims, int64_t rank);

// These throw if a size is negative or the answer overflows.
int64_t element_count(IntList sizes);
int64_t checked_multiply(int64_t a, int64_t b);
int64_t checked_add(int64_t a, int64_t b);
// How many elements lie from the first to just past the last. Zero for an empty shape.
int64_t span_of(IntList sizes, IntList strides);

Dims broadcast_sizes(IntList a, IntList b);
bool is_expandable(IntList from, IntList to);

Dims contiguous_strides(IntList sizes);
Dims strides_for(IntList sizes, MemoryFormat format);
// Gapless strides in which order[0] is the fastest dimension, order[1] the next, and so on.
Dims strides_in_order(IntList sizes, IntList order);

// The dimensions from fastest to slowest, as the operands' strides suggest. Earlier operands
// decide, and a stride of zero has no say. Each list has one stride per size.
Dims order_by_strides(IntList sizes, Span<IntList> strides);

// Dimensions of size one are ignored in all three.
bool is_contiguous(IntList sizes, IntList strides, MemoryFormat format);
// Contiguous in some order of the dimensions: no gaps, and no element reached twice.
bool is_dense(IntList sizes, IntList strides);
// False only if it is certain that no element is reached twice.
bool may_overlap_itself(IntList sizes, IntList strides);

// The layout that an image op should give its result: channels-last if the strides look like it.
MemoryFormat suggest_memory_format(IntList sizes, IntList strides);

}  // namespace glass
