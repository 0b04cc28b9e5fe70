// Exchanges the tensors among a call's arguments.
#include "dispatch/argument_copy.h"

namespace glass {

ArgumentCopy::~ArgumentCopy() = default;

Tensor* ArgumentCopy::places_for(int64_t index) {
  int64_t before = 0;
  int64_t total = 0;
  for (int64_t i = 0; i < values_.size(); ++i) {
    if (i == index) before = total;
    total += values_[i].tensors().size();
  }
  tensors_.resize(total);  // once and for all, since the values will point here
  return tensors_.data() + before;
}

void ArgumentCopy::replace(int64_t index, Tensor tensor) {
  Tensor* place = places_for(index);
  *place = std::move(tensor);
  values_[index] = *place;
}

void ArgumentCopy::transform(FunctionRef<Tensor(int64_t, const Tensor&)> change) {
  Tensor* places = places_for(0);
  for (int64_t index = 0; index < values_.size(); ++index) {
    Value& value = values_[index];
    const TensorList old = value.tensors();
    if (old.empty()) continue;
    for (int64_t i = 0; i < old.size(); ++i) {
      if (old[i].defined()) places[i] = change(index, old[i]);
    }
    value = value.is_tensor() ? Value(*places) : Value(TensorList(places, old.size()));
    places += old.size();
  }
}

}  // namespace glass
