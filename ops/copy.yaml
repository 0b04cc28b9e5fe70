# Copying, converting and filling.

- op: clone(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: A copy with memory of its own.
  shape: clone
  kernel: clone
  complex: same
  variants: [function, method]
  gradient: {input: grad}

- op: contiguous(Tensor input, *, MemoryFormat memory_format=contiguous_format) -> Tensor
  doc: The tensor itself if it has this layout, or else a copy that does.
  composite: contiguous
  complex: same
  variants: [method]

- op: _to_copy(Tensor input, DType dtype, Device device, MemoryFormat memory_format) -> Tensor
  doc: A copy with another dtype, device or layout.
  shape: to_copy
  kernel: to_copy
  complex: same
  gradient: {input: grad}

- op: to.dtype(Tensor input, DType dtype, bool non_blocking=False, bool copy=False, *,
    MemoryFormat? memory_format=None) -> Tensor
  doc: The tensor in a dtype; itself if it has that already.
  composite: to
  complex: same
  variants: [method]

- op: to.device(Tensor input, Device? device=None, DType? dtype=None, bool non_blocking=False,
    bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor
  doc: The tensor on a device and in a dtype; itself if it is there already.
  composite: to
  complex: same
  variants: [method]

- op: to.other(Tensor input, Tensor other, bool non_blocking=False, bool copy=False, *,
    MemoryFormat? memory_format=None) -> Tensor
  doc: The tensor with the device and dtype of `other`.
  composite: to
  complex: same
  variants: [method]

- op: type_as(Tensor input, Tensor other) -> Tensor
  doc: The tensor with the device and dtype of `other`.
  composite: type_as
  complex: same
  variants: [method]

- op: copy_(Tensor! input, Tensor other, bool non_blocking=False) -> Tensor
  doc: Overwrites the elements with those of `other`, broadcast and converted.
  check: copy
  update: copy
  complex: same
  variants: [method]
  node: CopyBackwards
  gradient: {other: grad}

- op: fill_.Tensor(Tensor! input, Tensor value) -> Tensor
  doc: Sets every element to the value of a tensor with no dimensions.
  check: fill
  update: fill
  complex: same
  variants: [function, method]
  node: FillBackward3
  gradient: {value: grad}

- op: fill_(Tensor! input, Scalar value) -> Tensor
  doc: Sets every element to a number.
  check: fill
  update: fill
  complex: same
  variants: [function, method]
  node: FillBackward2
  gradient: {input: zeros_like(grad)}

- op: zero_(Tensor! input) -> Tensor
  doc: Sets every element to zero.
  update: zero
  complex: same
  variants: [function, method]
  gradient: {input: zeros_like(grad)}

- op: resize_(Tensor! input, int... size, *, MemoryFormat? memory_format=None) -> Tensor
  doc: Gives the tensor a new shape over its storage, which grows if it must.
  composite: resize
  complex: same
  variants: [method]

- op: resize_as_(Tensor! input, Tensor the_template) -> Tensor
  doc: Resizes the tensor to the shape of another.
  composite: resize_as
  complex: same
  variants: [function, method]
