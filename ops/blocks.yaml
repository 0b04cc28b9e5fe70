# Rearrangements of images: into the columns of their sliding blocks and back, and across channels.

- op: _im2col(Tensor input, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  doc: Lays each sliding block of an image out as one column.
  shape: im2col
  kernel: im2col
  complex: parts
  node: Im2ColBackward0
  gradient:
    input: _col2im(grad, input.sizes().last(2), kernel_size, dilation, padding, stride)

- op: _col2im(Tensor input, int[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  doc: Adds each column to its sliding block of an image.
  shape: col2im
  kernel: col2im
  complex: parts
  node: Col2ImBackward0
  gradient:
    input: _im2col(grad, kernel_size, dilation, padding, stride)

- op: channel_shuffle(Tensor input, int groups) -> Tensor
  doc: Cuts the channels into groups, and takes one channel from each group in turn.
  shape: channel_shuffle
  kernel: channel_shuffle
  complex: parts
  variants: [function]
  aliases: [native_channel_shuffle]
  gradient:
    input: "channel_shuffle(grad, grad.size(1) > 0 ? grad.size(1) / groups : 1)"
