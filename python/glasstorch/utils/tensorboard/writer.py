"""SummaryWriter, with PyTorch's signatures. tensorboardX encodes what it is given."""

import os
import re
import socket
import time
from typing import Any, Self

import numpy

from glasstorch.utils.tensorboard import _graph, _summaries
from glasstorch.utils.tensorboard._events import FileWriter
from glasstorch.utils.tensorboard._library import (
    array,
    embeddings,
    events,
    images,
    pixels,
    records,
    summaries,
)

__all__ = ["FileWriter", "RecordWriter", "SummaryWriter"]

RecordWriter = records.RecordWriter
# TensorFlow's histogram edges: each is a tenth larger than the last, from 1e-12 to 1e20.
_EDGES = numpy.cumprod([1e-12] + [1.1] * 773).tolist()


class SummaryWriter:
    """Logs numbers, images and more to a folder, which is a new one under `runs` by default.

    `purge_step` makes TensorBoard drop what an earlier run logged from that step on.
    """

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        run = f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        self.log_dir = log_dir or os.path.join("runs", run)
        self.max_queue, self.flush_secs = max_queue, flush_secs
        self.filename_suffix = filename_suffix
        self.default_bins = [*(-edge for edge in reversed(_EDGES)), 0, *_EDGES]
        self.all_writers: dict[str, FileWriter] = {}
        self.file_writer = self._writer_in(str(self.log_dir))
        if purge_step is not None:
            restart = events.Event(session_log={"status": "START"})
            self.file_writer.add_event(restart, purge_step)

    def _writer_in(self, folder: str) -> FileWriter:
        if folder not in self.all_writers:
            options = self.max_queue, self.flush_secs, self.filename_suffix
            self.all_writers[folder] = FileWriter(folder, *options)
        return self.all_writers[folder]

    def _get_file_writer(self) -> FileWriter:
        return self.file_writer

    def _add(self, tag: str, summary: Any, step: Any, walltime: float | None) -> None:
        """The summary comes with a dummy tag, since tensorboardX would rewrite punctuation."""
        summary.value[0].tag = tag
        self.file_writer.add_summary(summary, step, walltime)

    def get_logdir(self) -> Any:
        """The folder of the logs."""
        return self.log_dir

    # ---- Numbers

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: Any = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Logs a point of a curve. With `new_style` it is a tensor, which may be of doubles."""
        summary = _summaries.scalar(tag, scalar_value, new_style, double_precision)
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_scalars(
        self, main_tag: str, tag_scalar_dict: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Logs a point of each of several curves, which share one chart."""
        for tag, value in tag_scalar_dict.items():
            writer = self._writer_in(f"{self.log_dir}/{main_tag.replace('/', '_')}_{tag}")
            writer.add_summary(_summaries.scalar(main_tag, value), global_step, walltime)

    def add_tensor(
        self, tag: str, tensor: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Logs a tensor's elements."""
        self._add(tag, _summaries.tensor(tag, array(tensor), "tensor"), global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: Any,
        metric_dict: Any,
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: Any = None,
    ) -> None:
        """Logs the settings and results of a run, in a folder of its own."""
        if not (isinstance(hparam_dict, dict) and isinstance(metric_dict, dict)):
            raise TypeError("add_hparams: hparam_dict and metric_dict must be dicts")
        parts = _summaries.experiment(hparam_dict, metric_dict, hparam_domain_discrete or {})
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for summary in parts:
                run.file_writer.add_summary(summary, global_step)
            for name, value in metric_dict.items():
                run.add_scalar(name, value, global_step)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Any = None,
        bins: Any = "tensorflow",
        walltime: Any = None,
        max_bins: int | None = None,
    ) -> None:
        """Logs how values are spread. Other `bins` are those of `numpy.histogram`."""
        bins = self.default_bins if isinstance(bins, str) and bins == "tensorflow" else bins
        self._add(
            tag, summaries.histogram("_", array(values), bins, max_bins), global_step, walltime
        )

    def add_histogram_raw(
        self,
        tag: str,
        min: Any,
        max: Any,
        num: Any,
        sum: Any,
        sum_squares: Any,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs a histogram that is already counted."""
        if len(bucket_limits) != len(bucket_counts):
            raise ValueError("add_histogram_raw: each count needs one limit, its upper one")
        facts = (min, max, num, sum, sum_squares, bucket_limits, bucket_counts)
        summary = summaries.histogram_raw("_", *(array(fact).tolist() for fact in facts))
        self._add(tag, summary, global_step, walltime)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs precision against recall, from true labels and predicted probabilities."""
        data = array(labels), array(predictions), num_thresholds, array(weights)
        self._add(tag, summaries.pr_curve("_", *data), global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs precision against recall, from counts at each threshold."""
        positives = true_positive_counts, false_positive_counts
        rows = map(
            array, (*positives, true_negative_counts, false_negative_counts, precision, recall)
        )
        summary = summaries.pr_curve_raw("_", *rows, num_thresholds, weights)
        self._add(tag, summary, global_step, walltime)

    def add_custom_scalars(self, layout: Any) -> None:
        """Gathers curves into charts: {category: {title: ["Multiline" or "Margin", tags]}}."""
        self.file_writer.add_summary(summaries.custom_scalars(layout))

    def add_custom_scalars_multilinechart(
        self, tags: Any, category: str = "default", title: str = "untitled"
    ) -> None:
        """Gathers curves into one chart."""
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: Any, category: str = "default", title: str = "untitled"
    ) -> None:
        """Draws one curve within the band between two others."""
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    # ---- Pictures, sound and text

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        dataformats: str = "CHW",
    ) -> None:
        """Logs an image of bytes, or of numbers in [0, 1]. It needs Pillow."""
        summary = summaries.image("_", pixels(img_tensor), dataformats=dataformats)
        self._add(tag, summary, global_step, walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Logs a batch of images as a grid."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        """Logs an image with boxes drawn on it, each a row of left, top, right and bottom."""
        labels = [labels] if isinstance(labels, str) else labels
        if labels is not None and len(labels) != len(box_tensor):
            labels = None
        data = pixels(img_tensor), array(box_tensor), rescale, dataformats, labels
        self._add(tag, summaries.image_boxes("_", *data), global_step, walltime)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: Any = None,
        close: bool = True,
        walltime: Any = None,
    ) -> None:
        """Logs a matplotlib figure, or a list of them."""
        layout = "NCHW" if isinstance(figure, list) else "CHW"
        self.add_image(tag, images.figure_to_image(figure, close), global_step, walltime, layout)

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: Any = None,
        fps: float = 4,
        walltime: Any = None,
    ) -> None:
        """Logs clips of shape (batch, time, channels, height, width). It needs moviepy."""
        summary = summaries.video("_", pixels(vid_tensor), fps)
        if not summary.value[0].image.encoded_image_string:
            raise ImportError("add_video needs the moviepy package")
        self._add(tag, summary, global_step, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Any = None,
        sample_rate: int = 44100,
        walltime: Any = None,
    ) -> None:
        """Logs one channel of samples in [-1, 1]."""
        self._add(tag, _summaries.audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_text(
        self, tag: str, text_string: str, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Logs Markdown."""
        self.file_writer.add_summary(summaries.text(tag, text_string), global_step, walltime)

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Any = None,
        global_step: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs points or triangles in three dimensions."""
        summary = summaries.mesh(tag, array(vertices), array(colors), array(faces), config_dict)
        self.file_writer.add_summary(summary, global_step, walltime)

    # ---- Models

    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Logs the ops that `model` calls on one input. Any output is taken, strict or not."""
        graph = _graph.graph_of(model, input_to_model)
        if verbose:
            print(graph)
        self.file_writer.add_event(events.Event(graph_def=graph.SerializeToString()))

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Any = None,
        tag: str = "default",
        metadata_header: Any = None,
    ) -> None:
        """Logs the rows of a matrix as points, each with a label or a square image if given."""
        points, step = array(mat), int(global_step or 0)
        if points.ndim != 2 or any(
            x is not None and len(x) != len(points) for x in (metadata, label_img)
        ):
            raise AssertionError("add_embedding: needs a matrix, and one label or image per row")
        escaped = re.sub(r'^\.|[%/\\"\n]', lambda found: f"%{ord(found[0]):02x}", tag)
        place = f"{step:05}/{escaped}"
        folder = os.path.join(self.log_dir, place)
        os.makedirs(folder, exist_ok=True)
        embeddings.make_mat(points, folder)
        if metadata is not None:
            labels = metadata.tolist() if hasattr(metadata, "tolist") else metadata
            embeddings.make_tsv(labels, folder, metadata_header)
        if label_img is not None:
            label_img = array(label_img)
            embeddings.make_sprite(label_img, folder)
        # The tag goes between quotes in the projector's settings.
        name = tag.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        embeddings.append_pbtxt(metadata, label_img, str(self.log_dir), place, step, name)

    def flush(self) -> None:
        """Returns when all that was logged is in the files, which is at once."""

    def close(self) -> None:
        """Closes the files. Logging more starts new ones."""
        for writer in self.all_writers.values():
            writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        self.close()
