# Connectionist temporal classification (Graves and others, 2006): the negative log-probability of
# a sequence of labels, summed over all the ways to align it with a longer sequence of frames.
#
# `log_probs` is [frames, batch, classes]. `targets` is [batch, labels] with padding, or all the
# samples' labels in a row.

- op: ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths,
    int blank=0, str reduction="mean", bool zero_infinity=False) -> Tensor
  doc: The loss of labels whose alignment is unknown. The mean first divides by their lengths.
  composite: ctc_loss
  autocast: float32

- op: _ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths,
    int blank, bool zero_infinity) -> (Tensor losses, Tensor log_alpha)
  doc: Each sample's loss, and the log-probability of each of its states after each frame.
  shape: ctc_loss
  kernel: ctc_loss
  auxiliary: [log_alpha]
  gradient:
    log_probs: _ctc_loss_backward(grad, log_probs, targets, input_lengths, target_lengths, losses,
      log_alpha, blank, zero_infinity)

# As in PyTorch, the first term is no part of the derivative. The gradient of log_softmax removes
# it again.
- op: _ctc_loss_backward(Tensor grad_output, Tensor log_probs, Tensor targets, int[] input_lengths,
    int[] target_lengths, Tensor losses, Tensor log_alpha, int blank, bool zero_infinity) -> Tensor
  doc: Each class's probability in each frame, less its probability there given the target.
  shape: ctc_loss_backward
  kernel: ctc_loss_backward
  reference: ctc_loss_backward
