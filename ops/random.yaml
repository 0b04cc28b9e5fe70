# Random numbers. After the same seed, each op draws what PyTorch draws on a CPU.

- op: uniform_(Tensor! input, float from=0, float to=1, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with numbers drawn evenly from [from, to).
  check: uniform
  update: uniform
  random: true
  complex: uniform
  variants: [method]
  gradient: {input: zeros_like(grad)}

- op: normal_(Tensor! input, float mean=0, float std=1, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with draws from a normal distribution.
  check: normal
  update: normal
  random: true
  complex: normal
  variants: [method]
  gradient: {input: zeros_like(grad)}

- op: log_normal_(Tensor! input, float mean=1, float std=2, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with numbers whose logarithms have a normal distribution.
  check: log_normal
  update: log_normal
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}

- op: exponential_(Tensor! input, float lambd=1, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with draws from the exponential distribution of rate `lambd`.
  check: exponential
  update: exponential
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}

- op: cauchy_(Tensor! input, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with draws from a Cauchy distribution.
  check: cauchy
  update: cauchy
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}

- op: geometric_(Tensor! input, float p, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with the numbers of trials, each of chance `p`, up to a first success.
  check: geometric
  update: geometric
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}

- op: random_.range(Tensor! input, int from, int? to, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with integers from [from, to), or up to the most that its dtype can count.
  check: integers
  update: integers
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}

- op: random_.to(Tensor! input, int to, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with integers from [0, to).
  check: integers_below
  update: integers_below
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}
  node: RandomBackward1

- op: random_(Tensor! input, *, Generator? generator=None) -> Tensor
  doc: Fills the tensor with integers from 0 to the most that its dtype can count.
  check: any_integers
  update: any_integers
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}
  node: RandomBackward2

- op: bernoulli_.tensor(Tensor! input, Tensor p, *, Generator? generator=None) -> Tensor
  doc: Sets each element to 1 with its probability in `p`, or else to 0.
  check: bernoulli_each
  update: bernoulli_each
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad), p: zeros_like(grad)}
  node: BernoulliBackward1

- op: bernoulli_(Tensor! input, float p=0.5, *, Generator? generator=None) -> Tensor
  doc: Sets each element to 1 with probability `p`, or else to 0.
  check: bernoulli
  update: bernoulli
  random: true
  variants: [method]
  gradient: {input: zeros_like(grad)}
  node: BernoulliBackward2

- op: bernoulli(Tensor input, *, Generator? generator=None) -> Tensor
  doc: For each element, 1 with that probability, or else 0.
  shape: bernoulli_of
  kernel: bernoulli_each
  random: true
  variants: [function, method, out]
  gradient: {input: zeros_like(grad)}

- op: bernoulli.p(Tensor input, float p, *, Generator? generator=None) -> Tensor
  doc: A tensor like `input` whose elements are 1 with probability `p`, or else 0.
  composite: bernoulli_like
  variants: [function, method]

- op: normal.tensors(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
  doc: Draws from normal distributions with the given means and standard deviations.
  shape: normal_each
  kernel: normal_each
  random: true
  variants: [function, out]
  gradient: {mean: zeros_like(grad), std: zeros_like(grad)}
  node: NormalBackward3

- op: normal.means(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
  doc: Draws from normal distributions that share a standard deviation.
  shape: normal_with_means
  kernel: normal_with_means
  random: true
  variants: [function, out]
  gradient: {mean: zeros_like(grad)}
  node: NormalBackward1

- op: normal.stds(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  doc: Draws from normal distributions that share a mean.
  shape: normal_with_stds
  kernel: normal_with_stds
  random: true
  variants: [function, out]
  gradient: {std: zeros_like(grad)}
  node: NormalBackward2

- op: normal.size(float mean, float std, int[] size, *, Generator? generator=None,
    DType? dtype=None, Device? device=None) -> Tensor
  doc: A tensor of draws from one normal distribution.
  composite: normal
  factory: true
  variants: [function, out]

- op: rand(int... size, *, Generator? generator=None, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: A tensor of numbers drawn evenly from [0, 1).
  composite: rand
  factory: true
  complex: same
  variants: [function, out]

- op: randn(int... size, *, Generator? generator=None, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: A tensor of draws from the standard normal distribution.
  composite: randn
  factory: true
  complex: same
  variants: [function, out]

- op: randint(int high, int[] size, *, Generator? generator=None, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: A tensor of integers drawn evenly from [0, high).
  composite: randint_below
  factory: true
  variants: [function, out]

- op: randint.low(int low, int high, int[] size, *, Generator? generator=None, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: A tensor of integers drawn evenly from [low, high).
  composite: randint
  factory: true
  variants: [function, out]

- op: rand_like(Tensor input, *, Generator? generator=None, DType? dtype=None, Device? device=None,
    MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor like `input`, of numbers drawn evenly from [0, 1).
  composite: rand_like
  factory: true
  complex: same
  variants: [function]

- op: randn_like(Tensor input, *, Generator? generator=None, DType? dtype=None,
    Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor like `input`, of draws from the standard normal distribution.
  composite: randn_like
  factory: true
  complex: same
  variants: [function]

- op: randint_like(Tensor input, int high, *, Generator? generator=None, DType? dtype=None,
    Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor like `input`, of integers drawn evenly from [0, high).
  composite: randint_below_like
  factory: true
  variants: [function]

- op: randint_like.low(Tensor input, int low, int high, *, Generator? generator=None,
    DType? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor like `input`, of integers drawn evenly from [low, high).
  composite: randint_like
  factory: true
  variants: [function]

- op: randperm(int n, *, Generator? generator=None, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: The integers from 0 to n - 1, in a random order.
  shape: randperm
  kernel: randperm
  random: true
  factory: true
  variants: [function, out]
  gradient: none

- op: multinomial(Tensor input, int num_samples, bool replacement=False, *,
    Generator? generator=None) -> Tensor
  doc: Draws indices from each row, with chances in proportion to the row's weights.
  shape: multinomial
  kernel: multinomial
  random: true
  variants: [function, method, out]
  gradient: none
