// The way from the Fourier kernels to SciPy.
#pragma once

namespace glass::python {

void install_fourier_transform();

}  // namespace glass::python
