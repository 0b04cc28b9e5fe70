// Plans and runs a walk over strided operands.
#include "cpu/strided_loop.h"

#include <algorithm>

namespace glass::cpu {

StridedLoop::StridedLoop(IntList sizes, Span<Strided> operands, Order order)
    : operand_count_(operands.size()), count_(element_count(sizes)) {
  check(operand_count_ <= max_operands, "a loop takes at most {} operands", max_operands);
  for (int64_t k = 0; k < operand_count_; ++k) data_[k] = operands[k].data;

  const auto is_faster = [&](const Dimension& a, const Dimension& b) {
    for (int64_t k = 0; k < operand_count_; ++k) {
      if (a.steps[k] != 0 && b.steps[k] != 0 && a.steps[k] != b.steps[k]) {
        return a.steps[k] < b.steps[k];
      }
    }
    return false;
  };
  for (int64_t from_end = 1; from_end <= sizes.size(); ++from_end) {
    Dimension dimension{sizes[sizes.size() - from_end], {}};
    if (dimension.size == 1) continue;
    for (int64_t k = 0; k < operand_count_; ++k) {
      const Strided& operand = operands[k];
      const int64_t dim = operand.sizes.size() - from_end;
      if (dim < 0 || operand.sizes[dim] == 1) continue;
      dimension.steps[k] = operand.strides[dim] * operand.element_size;
    }
    int64_t position = dimensions_.size();
    while (order == Order::Memory && position > 0 &&
           is_faster(dimension, dimensions_[position - 1])) {
      --position;
    }
    dimensions_.insert(position, dimension);
  }

  // A dimension that starts where the one before it ends is a continuation of that one.
  for (int64_t dim = dimensions_.size() - 1; dim > 0; --dim) {
    Dimension& inner = dimensions_[dim - 1];
    bool continues = true;
    for (int64_t k = 0; k < operand_count_; ++k) {
      continues = continues && dimensions_[dim].steps[k] == inner.steps[k] * inner.size;
    }
    if (!continues) continue;
    inner.size *= dimensions_[dim].size;
    dimensions_.erase(dim);
  }
  if (dimensions_.empty()) dimensions_.push_back({1, {}});
}

StridedLoop StridedLoop::without_fastest() const {
  StridedLoop outer = *this;
  outer.count_ = count_ == 0 ? 0 : count_ / dimensions_[0].size;
  outer.dimensions_.erase(0);
  return outer;
}

void StridedLoop::run(Inner inner, int64_t grain) const {
  parallel_for(count_, grain, [&](int64_t begin, int64_t end) { run_range(begin, end, inner); });
}

void StridedLoop::run_range(int64_t begin, int64_t end, Inner inner) const {
  if (begin >= end) return;
  char* data[max_operands];
  std::copy_n(data_, max_operands, data);
  const auto advance = [&](int64_t dim, int64_t distance) {
    const int64_t* steps = dimensions_[dim].steps;
    for (int64_t k = 0; k < operand_count_; ++k) data[k] += distance * steps[k];
  };

  Dims position(dimensions_.size());
  for (int64_t dim = 0, rest = begin; rest > 0; rest /= dimensions_[dim++].size) {
    position[dim] = rest % dimensions_[dim].size;
    advance(dim, position[dim]);
  }

  const Dimension& fastest = dimensions_[0];
  for (int64_t left = end - begin;;) {
    const int64_t count = std::min(left, fastest.size - position[0]);
    inner(data, fastest.steps, count);
    left -= count;
    if (left == 0) return;
    if (position[0] != 0) advance(0, -std::exchange(position[0], 0));
    int64_t dim = 1;
    for (; position[dim] + 1 == dimensions_[dim].size; ++dim) {
      advance(dim, -std::exchange(position[dim], 0));
    }
    ++position[dim];
    advance(dim, 1);
  }
}

}  // namespace glass::cpu
