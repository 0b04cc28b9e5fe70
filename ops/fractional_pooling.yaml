# Max pooling by a factor that need not be whole. Each channel of each sample has a number in [0, 1)
# for each axis, which decides where its longer steps fall.

- op: _fractional_max_pool2d(Tensor input, int[] kernel_size, int[] output_size, Tensor random_samples) -> (Tensor output, Tensor indices)
  doc: The largest value in each of an image's unevenly spaced windows, and its position.
  shape: fractional_max_pool
  kernel: fractional_max_pool
  autocast: float32
  node: FractionalMaxPool2DBackward0
  gradient:
    input: _max_pool_backward(grad, indices, input.sizes(), input.strides(), kernel_size.size())

- op: _fractional_max_pool3d(Tensor input, int[] kernel_size, int[] output_size, Tensor random_samples) -> (Tensor output, Tensor indices)
  doc: The same, for volumes.
  shape: fractional_max_pool
  kernel: fractional_max_pool
  autocast: float32
  node: FractionalMaxPool3DBackward0
  gradient:
    input: _max_pool_backward(grad, indices, input.sizes(), input.strides(), kernel_size.size())
