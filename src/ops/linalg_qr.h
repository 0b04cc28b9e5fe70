// The gradient of the QR factorisation.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor qr(const Tensor& grad_q, const Tensor& grad_r, const Tensor& q, const Tensor& r,
          std::string_view mode);

}  // namespace glass::gradient
