# Padding. A list of widths holds a (before, after) pair for each padded dimension, starting from
# the last dimension. A negative width crops.

- op: pad(Tensor input, int[] pad, str mode="constant", float? value=None) -> Tensor
  doc: Pads the last dimensions with a constant, or by reflecting, replicating or wrapping around.
  composite: pad
  complex: same

- op: constant_pad_nd(Tensor input, int[] pad, Scalar value=0) -> Tensor
  doc: Pads the last dimensions with `value`.
  shape: constant_pad
  kernel: constant_pad
  complex: parts
  variants: [function]
  gradient: {input: "gradient::constant_pad(grad, pad)"}

- op: _circular_pad(Tensor input, int[] padding) -> Tensor
  doc: Pads the last dimensions with the elements from their other ends.
  shape: circular_pad
  kernel: circular_pad
  complex: parts
  gradient: {input: '_pad_backward(grad, input.sizes(), padding, "circular")'}

- op: _pad_backward(Tensor grad_output, int[] sizes, int[] padding, str mode) -> Tensor
  doc: Adds the gradient of each padded element to the element that it was copied from.
  shape: pad_backward
  kernel: pad_backward
  widen_half: true
  gradient: {grad_output: "pad(grad, padding, mode)"}

# Each mode has one rule and one kernel. The entries differ only in the names of their nodes.

- op: _reflection_pad1d(Tensor input, int[] padding) -> Tensor
  doc: Pads the last dimension with a mirror image of what lies inside the edge.
  shape: reflection_pad
  kernel: reflection_pad
  complex: parts
  autocast: float32
  node: ReflectionPad1DBackward0
  gradient: {input: '_pad_backward(grad, input.sizes(), padding, "reflect")'}

- op: _reflection_pad2d(Tensor input, int[] padding) -> Tensor
  doc: Pads the last two dimensions with a mirror image of what lies inside the edge.
  shape: reflection_pad
  kernel: reflection_pad
  complex: parts
  autocast: float32
  node: ReflectionPad2DBackward0
  gradient: {input: '_pad_backward(grad, input.sizes(), padding, "reflect")'}

- op: _reflection_pad3d(Tensor input, int[] padding) -> Tensor
  doc: Pads the last three dimensions with a mirror image of what lies inside the edge.
  shape: reflection_pad
  kernel: reflection_pad
  complex: parts
  node: ReflectionPad3DBackward0
  gradient: {input: '_pad_backward(grad, input.sizes(), padding, "reflect")'}

- op: _replication_pad1d(Tensor input, int[] padding) -> Tensor
  doc: Pads the last dimension with copies of the edge.
  shape: replication_pad
  kernel: replication_pad
  complex: parts
  autocast: float32
  node: ReplicationPad1DBackward0
  gradient: {input: '_pad_backward(grad, input.sizes(), padding, "replicate")'}

- op: _replication_pad2d(Tensor input, int[] padding) -> Tensor
  doc: Pads the last two dimensions with copies of the edge.
  shape: replication_pad
  kernel: replication_pad
  complex: parts
  autocast: float32
  node: ReplicationPad2DBackward0
  gradient: {input: '_pad_backward(grad, input.sizes(), padding, "replicate")'}

- op: _replication_pad3d(Tensor input, int[] padding) -> Tensor
  doc: Pads the last three dimensions with copies of the edge.
  shape: replication_pad
  kernel: replication_pad
  complex: parts
  autocast: float32
  node: ReplicationPad3DBackward0
  gradient: {input: '_pad_backward(grad, input.sizes(), padding, "replicate")'}
