// The hinge loss between each class that a sample has and each that it has not.
#include "generated/margin_loss.h"

#include <algorithm>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/copy.h"

namespace glass::cpu {
namespace {

// `labels` lists the sample's classes, up to its first -1. Returns the loss.
template <class T>
T sample_loss(T* slopes, const T* scores, const int64_t* labels, bool* is_listed, int64_t classes) {
  const IntList listed(labels, std::find(labels, labels + classes, -1) - labels);
  std::fill_n(is_listed, classes, false);
  std::fill_n(slopes, classes, T{0});
  for (const int64_t label : listed) is_listed[label] = true;
  double total = 0;
  for (const int64_t label : listed) {
    int64_t rivals = 0;
    for (int64_t other = 0; other < classes; ++other) {
      const T shortfall = 1 - scores[label] + scores[other];
      const bool counts = !is_listed[other] && !(shortfall <= 0);  // NaN counts
      total += counts ? shortfall : 0;
      slopes[other] += counts ? 1 : 0;
      rivals += counts ? 1 : 0;
    }
    slopes[label] -= static_cast<T>(rivals);
  }
  for (int64_t each = 0; each < classes; ++each) slopes[each] /= static_cast<T>(classes);
  return static_cast<T>(total / static_cast<double>(classes));
}

}  // namespace

void multilabel_margin_loss(const Tensor& losses, const Tensor& slopes, const Tensor& input,
                            const Tensor& target) {
  const Tensor scores = contiguous(input);
  const Tensor labels = contiguous(target);
  const int64_t classes = input.size(1);
  for (const int64_t label : IntList(labels.data<int64_t>(), labels.numel())) {
    check(label >= -1 && label < classes, "target {} is out of range for {} classes", label,
          classes);
  }
  visit_float(input.dtype(), [&]<class T>() {
    parallel_for(input.size(0), grain_for(4 * classes), [&](int64_t begin, int64_t end) {
      const Scratch<bool> is_listed(classes);
      for (int64_t row = begin; row < end; ++row) {
        const int64_t at = row * classes;
        losses.data<T>()[row] = sample_loss(slopes.data<T>() + at, scores.data<T>() + at,
                                            labels.data<int64_t>() + at, is_listed.data(), classes);
      }
    });
  });
}

}  // namespace glass::cpu
