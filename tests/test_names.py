"""The names that public PyTorch code uses most all exist, apart from absent subsystems.

data/api_usage.tsv lists them by how many of 2,321 public source files use each.
"""

import functools
import re
from pathlib import Path

import glasstorch

ROWS = (Path(__file__).parent / "data/api_usage.tsv").read_text().splitlines()[1:]
NAMES = [row.split("\t")[0] for row in ROWS]
ABSENT = re.compile(
    r"torch\.("
    r"nn\.(LSTM|GRU)\w*|nn\.utils\.rnn\.(pack_padded|pad_packed)_sequence"  # recurrent layers
    r"|nn\.Upsample|nn\.functional\.(interpolate|upsample|grid_sample)"  # resampling
    r"|load|save|hub\..*|utils\.(model_zoo|tensorboard)\..*"  # files
    r"|distributed\..*|nn\.parallel\.DistributedDataParallel|nn\.SyncBatchNorm"
    r"|distributions\..*|inverse|utils\.cpp_extension\..*"
    r")"
)


def exists(name):
    try:
        functools.reduce(getattr, name.removeprefix("torch.").split("."), glasstorch)
    except AttributeError:
        return False
    return True


def test_the_missing_names_are_exactly_those_of_absent_subsystems():
    assert len(NAMES) == 400
    assert [name for name in NAMES if not exists(name)] == list(filter(ABSENT.fullmatch, NAMES))
