# Comparing elements, and choosing between them.

- op: eq(Tensor input, Operand other) -> Tensor
  doc: Whether each element equals `other`.
  pointwise: input == other
  dtypes: all
  result: bool
  complex: eq
  variants: [function, method, inplace, out]
  operators: [__eq__]

- op: ne(Tensor input, Operand other) -> Tensor
  doc: Whether each element differs from `other`.
  pointwise: input != other
  dtypes: all
  result: bool
  complex: ne
  variants: [function, method, inplace, out]
  aliases: [not_equal]
  operators: [__ne__]

- op: lt(Tensor input, Operand other) -> Tensor
  doc: Whether each element is below `other`.
  pointwise: input < other
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]
  aliases: [less]
  operators: [__lt__]

- op: le(Tensor input, Operand other) -> Tensor
  doc: Whether each element is at most `other`.
  pointwise: input <= other
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]
  aliases: [less_equal]
  operators: [__le__]

- op: gt(Tensor input, Operand other) -> Tensor
  doc: Whether each element is above `other`.
  pointwise: input > other
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]
  aliases: [greater]
  operators: [__gt__]

- op: ge(Tensor input, Operand other) -> Tensor
  doc: Whether each element is at least `other`.
  pointwise: input >= other
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]
  aliases: [greater_equal]
  operators: [__ge__]

- op: isnan(Tensor input) -> Tensor
  doc: Whether each element is NaN.
  pointwise: isnan(input)
  integer: 0
  dtypes: all
  result: bool
  complex: isnan
  variants: [function, method]

- op: isinf(Tensor input) -> Tensor
  doc: Whether each element is infinite.
  pointwise: abs(input) == inf
  integer: 0
  dtypes: all
  result: bool
  complex: isinf
  variants: [function, method]

- op: isfinite(Tensor input) -> Tensor
  doc: Whether each element is neither infinite nor NaN.
  pointwise: abs(input) < inf
  integer: 1
  dtypes: all
  result: bool
  complex: isfinite
  variants: [function, method]

- op: isposinf(Tensor input) -> Tensor
  doc: Whether each element is positive infinity.
  pointwise: input == inf
  integer: 0
  dtypes: all
  result: bool
  variants: [function, method, out]

- op: isneginf(Tensor input) -> Tensor
  doc: Whether each element is negative infinity.
  pointwise: input == -inf
  integer: 0
  dtypes: all
  result: bool
  variants: [function, method, out]

- op: signbit(Tensor input) -> Tensor
  doc: Whether each element has its sign bit set, as -0.0 does.
  pointwise: copysign(1, input) < 0
  integer: input < 0
  dtypes: all
  result: bool
  variants: [function, method, out]

- op:
    isclose(Tensor input, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) ->
    Tensor
  doc: Whether each element is within `atol + rtol * abs(other)` of `other`.
  check: isclose
  complex: isclose
  let: {distance: abs(input - other), near: distance <= atol + abs(rtol * other) and distance < inf}
  pointwise: input == other or near or (equal_nan and isnan(input) and isnan(other))
  dtypes: integers_become_float
  result: bool
  variants: [function, method]

- op: where(Mask condition, Operand input, Operand other) -> Tensor
  doc: Takes `input` where the condition holds, and `other` elsewhere.
  pointwise: input if condition else other
  bool: input if condition else other
  dtypes: all
  complex: parts
  variants: [function, method, out]
  gradient: {input: grad if condition else 0, other: 0 if condition else grad}

- op: masked_fill.tensor(Tensor input, Tensor mask, Tensor value) -> Tensor
  doc: Puts the value of a 0-d tensor wherever the mask is true.
  composite: masked_fill
  complex: same
  variants: [function, method]

- op: masked_fill(Tensor input, Tensor mask, Scalar value) -> Tensor
  doc: Puts a number wherever the mask is true.
  composite: masked_fill
  complex: same
  variants: [function, method]

- op: masked_fill_.tensor(Tensor! input, Tensor mask, Tensor value) -> Tensor
  doc: Puts the value of a 0-d tensor wherever the mask is true, in place.
  composite: masked_fill_in_place
  complex: same
  variants: [method]

- op: masked_fill_(Tensor! input, Tensor mask, Scalar value) -> Tensor
  doc: Puts a number wherever the mask is true, in place.
  composite: masked_fill_in_place
  complex: same
  variants: [method]

- op: _masked_fill.tensor(Tensor input, Mask mask, Tensor value) -> Tensor
  doc: The loop of `masked_fill`, for a value that has the dtype of the input.
  pointwise: value if mask else input
  dtypes: all
  complex: parts
  variants: [inplace]
  gradient: {input: 0 if mask else grad, value: grad if mask else 0}
  node: MaskedFillBackward1

- op: _masked_fill(Tensor input, Mask mask, Scalar value) -> Tensor
  doc: The loop of `masked_fill`, for a number.
  pointwise: value if mask else input
  bool: value if mask else input
  dtypes: all
  complex: parts
  variants: [inplace]
  gradient: {input: 0 if mask else grad}
  node: MaskedFillBackward0

- op: maximum(Tensor input, Tensor other) -> Tensor
  doc: The larger of each pair of elements, or NaN if either is. Ties share the gradient.
  let: {shared: grad * 0.5 if input == other else grad}
  pointwise: maximum(input, other)
  dtypes: all
  variants: [function, method, out]
  gradient: {input: 0 if input < other else shared, other: 0 if input > other else shared}

- op: minimum(Tensor input, Tensor other) -> Tensor
  doc: The smaller of each pair of elements, or NaN if either is. Ties share the gradient.
  let: {shared: grad * 0.5 if input == other else grad}
  pointwise: minimum(input, other)
  dtypes: all
  variants: [function, method, out]
  gradient: {input: 0 if input > other else shared, other: 0 if input < other else shared}

- op: fmax(Tensor input, Tensor other) -> Tensor
  doc: The larger of each pair of elements, passing over NaN.
  let: {first: input >= other or isnan(other)}
  pointwise: input if first else other
  dtypes: all
  variants: [function, method, out]
  gradient: {input: grad if first else 0, other: 0 if first else grad}

- op: fmin(Tensor input, Tensor other) -> Tensor
  doc: The smaller of each pair of elements, passing over NaN.
  let: {first: input <= other or isnan(other)}
  pointwise: input if first else other
  dtypes: all
  variants: [function, method, out]
  gradient: {input: grad if first else 0, other: 0 if first else grad}

- op: clamp.tensor(Tensor input, Tensor? min=None, Tensor? max=None) -> Tensor
  doc: Limits each element to a range whose ends are tensors.
  composite: clamp
  variants: [function, method, out]
  aliases: [clip]

- op: clamp(Tensor input, Number? min=None, Number? max=None) -> Tensor
  doc: Limits each element to a range whose ends are numbers.
  composite: clamp
  variants: [function, method, out]
  aliases: [clip]

- op: clamp_.tensor(Tensor! input, Tensor? min=None, Tensor? max=None) -> Tensor
  doc: Limits each element to a range whose ends are tensors, in place.
  composite: clamp_in_place
  variants: [function, method]
  aliases: [clip_]

- op: clamp_(Tensor! input, Number? min=None, Number? max=None) -> Tensor
  doc: Limits each element to a range whose ends are numbers, in place.
  composite: clamp_in_place
  variants: [function, method]
  aliases: [clip_]

- op: _clamp_tensors(Tensor input, Operand min, Operand max) -> Tensor
  doc: The loop of `clamp`, for ends that may need gradients.
  pointwise: minimum(maximum(input, min), max)
  dtypes: numbers
  variants: [inplace]
  gradient:
    input: grad if input >= min and input <= max else 0
    min: grad if input < min and min < max else 0
    max: grad if input > max or max < min else 0
  node: ClampBackward0

- op: _clamp(Tensor input, Number min, Number max) -> Tensor
  doc: The loop of `clamp`, for ends that are numbers.
  pointwise: minimum(maximum(input, min), max)
  dtypes: numbers
  variants: [inplace]
  gradient: {input: grad if input >= min and input <= max else 0}
  node: ClampBackward1

- op: clamp_min.tensor(Tensor input, Tensor min) -> Tensor
  doc: Raises each element that is below `min` to it.
  pointwise: maximum(input, min)
  dtypes: all
  variants: [function, method, inplace, out]
  gradient: {input: grad if input >= min else 0, min: grad if input < min else 0}
  node: ClampMinBackward1

- op: clamp_min(Tensor input, Number min) -> Tensor
  doc: Raises each element that is below `min` to it.
  pointwise: maximum(input, min)
  dtypes: all
  variants: [function, method, inplace, out]
  gradient: {input: grad if input >= min else 0}

- op: clamp_max.tensor(Tensor input, Tensor max) -> Tensor
  doc: Lowers each element that is above `max` to it.
  pointwise: minimum(input, max)
  dtypes: all
  variants: [function, method, inplace, out]
  gradient: {input: grad if input <= max else 0, max: grad if input > max else 0}
  node: ClampMaxBackward1

- op: clamp_max(Tensor input, Number max) -> Tensor
  doc: Lowers each element that is above `max` to it.
  pointwise: minimum(input, max)
  dtypes: all
  variants: [function, method, inplace, out]
  gradient: {input: grad if input <= max else 0}

- op: nan_to_num(Tensor input, float? nan=0.0, float? posinf=None, float? neginf=None) -> Tensor
  doc: Replaces NaN and the infinities, by default with zero and the dtype's extremes.
  complex: nan_to_num
  composite: nan_to_num
  variants: [function, method, inplace, out]

- op: _nan_to_num(Tensor input, float nan, float posinf, float neginf) -> Tensor
  doc: The loop of `nan_to_num`.
  pointwise: nan if isnan(input) else posinf if input == inf else neginf if input == -inf else input
  integer: input
  dtypes: all
  gradient: {input: grad if abs(input) < inf else 0}
  node: NanToNumBackward0

- op: heaviside(Tensor input, Tensor values) -> Tensor
  doc: One above zero, `values` at zero, and zero below.
  check: heaviside
  pointwise: values if input == 0 else input > 0
  dtypes: all
  variants: [function, method, inplace, out]
