// Arithmetic on sizes and strides.
#include "core/shape.h"

#include <algorithm>

#include "core/error.h"

namespace glass {
namespace {

// The dimensions from fastest to slowest.
Dims order_for(int64_t rank, MemoryFormat format) {
  Dims order;
  for (int64_t dim = rank - 1; dim >= 0; --dim) order.push_back(dim);
  if (format == MemoryFormat::ChannelsLast || format == MemoryFormat::ChannelsLast3d) {
    order.erase(rank - 2);
    order.insert(0, 1);
  }
  return order;
}

bool fits_rank(MemoryFormat format, int64_t rank) {
  if (format == MemoryFormat::ChannelsLast) return rank == 4;
  return format != MemoryFormat::ChannelsLast3d || rank == 5;
}

// The dimensions longer than one, from the smallest stride to the largest.
Dims long_dims_by_stride(IntList sizes, IntList strides) {
  Dims order;
  for (int64_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] < 2) continue;
    int64_t position = order.size();
    while (position > 0 && strides[order[position - 1]] > strides[dim]) --position;
    order.insert(position, dim);
  }
  return order;
}

bool is_gapless_in(IntList order, IntList sizes, IntList strides) {
  int64_t expected = 1;
  for (const int64_t dim : order) {
    if (sizes[dim] != 1 && strides[dim] != expected) return false;
    expected *= sizes[dim];
  }
  return true;
}

bool has_zero(IntList sizes) { return std::find(sizes.begin(), sizes.end(), 0) != sizes.end(); }

}  // namespace

std::string to_string(MemoryFormat format) {
  constexpr const char* names[] = {"contiguous_format", "preserve_format", "channels_last",
                                   "channels_last_3d"};
  return names[static_cast<int>(format)];
}

int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  check(dim >= -count && dim < count, ErrorKind::Index,
        "Dimension out of range: got {}, but a tensor of {} dimensions takes {} to {}", dim, rank,
        -count, count - 1);
  return dim < 0 ? dim + count : dim;
}

uint64_t wrap_dims(IntList dims, int64_t rank) {
  check(rank <= max_dims, "a tensor can have at most {} dimensions, not {}", max_dims, rank);
  uint64_t named = 0;
  for (const int64_t dim : dims) {
    const uint64_t bit = uint64_t{1} << wrap_dim(dim, rank);
    check((named & bit) == 0, "dimension {} appears more than once in {}", dim, dims);
    named |= bit;
  }
  return named;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  check(!__builtin_mul_overflow(a, b, &product), "the size {} * {} overflows 64 bits", a, b);
  return product;
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  check(!__builtin_add_overflow(a, b, &sum), "the size {} + {} overflows 64 bits", a, b);
  return sum;
}

int64_t element_count(IntList sizes) {
  // The sizes other than zero must not overflow either, so that any part's product is safe.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : sizes) {
    check(size >= 0, "cannot make a tensor with the negative dimension {} in {}", size, sizes);
    empty = empty || size == 0;
    check(size == 0 || !__builtin_mul_overflow(count, size, &count),
          "the number of elements in shape {} overflows 64 bits", sizes);
  }
  return empty ? 0 : count;
}

int64_t span_of(IntList sizes, IntList strides) {
  int64_t span = 1;
  bool overflowed = false;
  for (int64_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 0) return 0;
    int64_t reach = 0;
    overflowed |= __builtin_mul_overflow(sizes[dim] - 1, strides[dim], &reach);
    overflowed |= __builtin_add_overflow(span, reach, &span);
  }
  check(!overflowed, "the storage for shape {} with strides {} overflows 64 bits", sizes, strides);
  return span;
}

Dims broadcast_sizes(IntList a, IntList b) {
  const IntList shorter = a.size() < b.size() ? a : b;
  Dims sizes(a.size() < b.size() ? b : a);
  const int64_t lead = sizes.size() - shorter.size();
  for (int64_t dim = lead; dim < sizes.size(); ++dim) {
    const int64_t size = shorter[dim - lead];
    if (size == 1 || size == sizes[dim]) continue;
    check(sizes[dim] == 1,
          "shapes {} and {} do not broadcast: their sizes must match, or be 1, at dimension {}", a,
          b, dim);
    sizes[dim] = size;
  }
  return sizes;
}

bool is_expandable(IntList from, IntList to) {
  const int64_t lead = to.size() - from.size();
  if (lead < 0) return false;
  for (int64_t dim = 0; dim < from.size(); ++dim) {
    if (from[dim] != 1 && from[dim] != to[lead + dim]) return false;
  }
  return true;
}

Dims contiguous_strides(IntList sizes) {
  Dims strides(sizes.size());
  uint64_t next = 1;  // unsigned, since sizes that overflow are only refused later
  for (int64_t dim = sizes.size() - 1; dim >= 0; --dim) {
    strides[dim] = static_cast<int64_t>(next);
    next *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

Dims strides_in_order(IntList sizes, IntList order) {
  Dims strides(sizes.size());
  uint64_t next = 1;
  for (const int64_t dim : order) {
    strides[dim] = static_cast<int64_t>(next);
    next *= sizes[dim];
  }
  return strides;
}

Dims strides_for(IntList sizes, MemoryFormat format) {
  check(format != MemoryFormat::Preserve, "there is no tensor here whose format could be kept");
  check(fits_rank(format, sizes.size()), "the format {} does not suit a tensor of shape {}", format,
        sizes);
  if (format == MemoryFormat::Contiguous) return contiguous_strides(sizes);
  return strides_in_order(sizes, order_for(sizes.size(), format));
}

Dims order_by_strides(IntList sizes, Span<IntList> strides) {
  enum class Verdict : uint8_t { Keep, Swap, Undecided };
  const auto compare = [&](int64_t faster, int64_t slower) {
    for (const IntList operand : strides) {
      if (operand[faster] == 0 || operand[slower] == 0) continue;
      if (operand[faster] < operand[slower]) return Verdict::Keep;
      if (operand[faster] > operand[slower] || sizes[faster] > sizes[slower]) return Verdict::Swap;
    }
    return Verdict::Undecided;
  };
  // An insertion sort that steps over the pairs on which no operand has an opinion.
  Dims order = order_for(sizes.size(), MemoryFormat::Contiguous);
  for (int64_t next = 1; next < order.size(); ++next) {
    int64_t moving = next;
    for (int64_t other = next - 1; other >= 0; --other) {
      const Verdict verdict = compare(order[other], order[moving]);
      if (verdict == Verdict::Keep) break;
      if (verdict == Verdict::Undecided) continue;
      std::swap(order[other], order[moving]);
      moving = other;
    }
  }
  return order;
}

bool is_contiguous(IntList sizes, IntList strides, MemoryFormat format) {
  if (!fits_rank(format, sizes.size())) return false;
  if (format == MemoryFormat::Contiguous && has_zero(sizes)) return true;
  return is_gapless_in(order_for(sizes.size(), format), sizes, strides);
}

bool is_dense(IntList sizes, IntList strides) {
  return has_zero(sizes) || is_gapless_in(long_dims_by_stride(sizes, strides), sizes, strides);
}

bool may_overlap_itself(IntList sizes, IntList strides) {
  if (has_zero(sizes)) return false;
  int64_t reach = 0;
  for (const int64_t dim : long_dims_by_stride(sizes, strides)) {
    if (strides[dim] <= reach) return true;
    reach += strides[dim] * (sizes[dim] - 1);
  }
  return false;
}

MemoryFormat suggest_memory_format(IntList sizes, IntList strides) {
  const auto format = sizes.size() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
  if (!fits_rank(format, sizes.size()) || has_zero(sizes) || strides[1] == 0) {
    return MemoryFormat::Contiguous;
  }
  int64_t least = strides[1];
  for (const int64_t dim : order_for(sizes.size(), format)) {
    // An image of one element fits both layouts, and then contiguous wins.
    if (strides[dim] < least || (dim == 0 && least == strides[1])) return MemoryFormat::Contiguous;
    least = strides[dim] * sizes[dim];
  }
  return format;
}

}  // namespace glass
