// Saves tensors, and checks that nobody has written to them by the time they are needed.
#include "autograd/saved_tensor.h"

#include "autograd/history.h"

namespace glass::autograd {

SavedTensor::SavedTensor(const Tensor& tensor, Edge edge, bool is_result)
    : data_(tensor.alias()), edge_(std::move(edge)), is_result_(is_result) {
  check(!tensor.impl()->inference,
        "Inference tensors cannot be saved for backward; clone() the tensor first");
  Version& version = tensor.impl()->version();
  version.saved.store(true, std::memory_order_relaxed);
  version_ = version.count.load(std::memory_order_relaxed);
}

SavedTensor SavedTensor::input(const Tensor& tensor) {
  return tensor.defined() ? SavedTensor(tensor, gradient_edge(tensor), false) : SavedTensor();
}

SavedTensor SavedTensor::result(const Tensor& tensor, int64_t slot) {
  return tensor.defined() ? SavedTensor(tensor, {{}, slot}, tensor.requires_grad()) : SavedTensor();
}

SavedTensor SavedTensor::original(const Tensor& tensor) {
  SavedTensor saved = input(tensor);
  saved.data_ = tensor;
  saved.is_original_ = true;
  return saved;
}

SavedTensor SavedTensor::layout(const Tensor& tensor) {
  SavedTensor saved;
  if (tensor.defined()) saved.data_ = tensor.layout_only();
  return saved;
}

Tensor SavedTensor::unpack(Node& owner, bool attached) const {
  if (!version_) return data_;
  const Version& version = data_.impl()->version();
  if (version.count != *version_) {
    const char* writer = version.last_op;
    fail(ErrorKind::Runtime,
         "a tensor needed for gradient computation has been modified by an inplace operation: {} "
         "saved a {} tensor of shape {} at version {}, and it is now at version {}, last written by "
         "{} at {}",
         owner.name(), data_.dtype(), data_.sizes(), *version_, version.count.load(),
         writer != nullptr ? writer : "an op", host.describe_line(version.last_line));
  }
  if (!attached || is_original_) return data_;
  Tensor tensor = data_.alias();
  if (is_result_ || edge_) set_history(tensor, is_result_ ? Edge{Ref<Node>::share(&owner), edge_.slot} : edge_);
  return tensor;
}

}  // namespace glass::autograd
