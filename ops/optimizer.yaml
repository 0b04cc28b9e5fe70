# Steps of the optimizers, and gradient clipping. Each op takes whole lists of tensors, and passes
# over their memory once.

- op: _sgd_step(Tensor![] params, Tensor[] grads, Tensor![] momentum_buffers, float lr,
    float momentum, float dampening, float weight_decay, bool nesterov, bool maximize,
    bool is_first_step) -> ()
  doc: One step of stochastic gradient descent. Without momentum there are no buffers.
  check: sgd_step
  update: sgd_step
  gradient: none

- op: _adam_step(Tensor![] params, Tensor[] grads, Tensor![] exp_avgs, Tensor![] exp_avg_sqs,
    Tensor![] max_exp_avg_sqs, Tensor![] steps, float lr, float beta1, float beta2, float eps,
    float weight_decay, bool decoupled_weight_decay, bool maximize) -> ()
  doc: One step of Adam, which it counts in `steps`. Only AMSGrad has `max_exp_avg_sqs`.
  check: adam_step
  update: adam_step
  gradient: none

- op: _total_norm(Tensor[] tensors) -> Tensor
  doc: The Euclidean norm of all the tensors' elements together.
  shape: total_norm
  kernel: total_norm
  gradient: none

- op: _scale_each(Tensor![] tensors, Tensor factor) -> ()
  doc: Multiplies every tensor by the one element of `factor`.
  check: scale_each
  update: scale_each
  gradient: none
