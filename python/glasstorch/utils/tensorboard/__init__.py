"""Writes logs for TensorBoard. It needs tensorboardX: `pip install glasstorch[tensorboard]`."""

from glasstorch.utils.tensorboard.writer import FileWriter, RecordWriter, SummaryWriter

__all__ = ["FileWriter", "RecordWriter", "SummaryWriter"]
