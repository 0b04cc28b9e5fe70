// A tensor whose memory another library is using.
#pragma once

#include "core/tensor.h"

namespace glass::python {

// Keeps the storage alive, and its memory in place, for as long as it exists.
class Export {
 public:
  explicit Export(const Tensor& tensor) : tensor_(tensor.alias()) {
    tensor_.check_has_data();
    tensor_.storage().mark_exposed();
    tensor_.storage().begin_export();
  }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export() { tensor_.storage().end_export(); }

  const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
};

}  // namespace glass::python
