// Finds tensors that share memory, by sorting their ranges of addresses.
#include "ops/tensor_lists.h"

#include <algorithm>

namespace glass {

bool must_take_turns(Span<TensorList> lists, IsWritten is_written) {
  struct Range {
    uintptr_t begin, end;
    bool written;
  };
  SmallVector<Range, 64> ranges;
  for (int list = 0; list < lists.size(); ++list) {
    for (const Tensor& tensor : lists[list]) {
      if (tensor.numel() == 0) continue;
      const auto end = reinterpret_cast<uintptr_t>(tensor.storage().data() + tensor.impl()->extent);
      ranges.push_back({reinterpret_cast<uintptr_t>(tensor.bytes()), end, is_written(list)});
    }
  }
  if (std::ranges::none_of(ranges, &Range::written)) return false;
  std::ranges::sort(ranges, {}, &Range::begin);
  uintptr_t end_of_any = 0, end_of_written = 0;
  for (const Range& range : ranges) {
    if (range.begin < (range.written ? end_of_any : end_of_written)) return true;
    end_of_any = std::max(end_of_any, range.end);
    if (range.written) end_of_written = std::max(end_of_written, range.end);
  }
  return false;
}

}  // namespace glass
