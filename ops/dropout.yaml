# Noise for training: dropout, and leaky slopes drawn at random. The fused form of dropout stores no
# mask: see Note [A mask made from a key].

- op: dropout(Tensor input, float p, bool train) -> Tensor
  doc: While training, zeroes each element with probability `p` and scales the rest by 1 / (1 - p).
  composite: dropout
  variants: [function, inplace]

- op: feature_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Dropout of whole channels.
  composite: feature_dropout
  variants: [function, inplace]

- op: alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Dropout that keeps the mean and variance of SELU activations.
  composite: alpha_dropout
  variants: [function, inplace]

- op: feature_alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Alpha dropout of whole channels.
  composite: feature_alpha_dropout
  variants: [function, inplace]

- op: _keyed_dropout(Tensor input, Tensor key, float p, int[] strides) -> Tensor
  doc: Dropout with the mask that an int64 `key` gives to a dense result with these strides.
  shape: keyed_dropout
  kernel: keyed_dropout
  widen_half: true
  gradient: {input: "_keyed_dropout(grad, key, p, strides)"}
  node: MulBackward0

- op: native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)
  doc: Dropout that also returns its mask, which is true where an element was kept.
  composite: native_dropout
  variants: [function]

- op: native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor
  doc: The gradient of dropout, from its mask and the scale of what was kept.
  composite: masked_and_scaled

- op: rrelu(Tensor input, float lower=0.125, float upper=0.3333333333333333, bool training=False,
    Generator? generator=None) -> Tensor
  doc: A leaky relu whose slopes are drawn from [lower, upper) while training, or else their mean.
  composite: rrelu
  variants: [function, inplace]

- op: _rrelu_slopes(Tensor input, float lower, float upper, Generator? generator) -> Tensor
  doc: A slope drawn from [lower, upper) for each element that is at most 0, and 1 for the others.
  shape: rrelu_slopes
  kernel: rrelu_slopes
  random: true
  gradient: none
