# Dropout. The fused form stores no mask: see Note [A mask made from a key].

- op: dropout(Tensor input, float p, bool train) -> Tensor
  doc: While training, zeroes each element with probability `p` and scales the rest by 1 / (1 - p).
  composite: dropout
  variants: [function]

- op: feature_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Dropout of whole channels.
  composite: feature_dropout
  variants: [function]

- op: alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Dropout that keeps the mean and variance of SELU activations.
  composite: alpha_dropout
  variants: [function]

- op: feature_alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Alpha dropout of whole channels.
  composite: feature_alpha_dropout
  variants: [function]

- op: _keyed_dropout(Tensor input, Tensor key, float p, int[] strides) -> Tensor
  doc: Dropout with the mask that an int64 `key` gives to a dense result with these strides.
  shape: keyed_dropout
  kernel: keyed_dropout
  widen_half: true
  gradient: {input: "_keyed_dropout(grad, key, p, strides)"}
  node: MulBackward0
