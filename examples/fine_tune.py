"""Fine-tune a pretrained model to sort texts into classes.

    glasstorch run examples/fine_tune.py [CSV_FILE] [--output FOLDER]

This is plain PyTorch and transformers. The file needs columns named `text` and `label`. Without
one, the model learns which package of Python's own library a docstring comes from. The default
model is a 90 MB download, made once.
"""

import argparse
import ast
import csv
import itertools
import random
import sys
import sysconfig
import time
from collections import Counter
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BatchEncoding,
    PreTrainedModel,
    get_linear_schedule_with_warmup,
)

PACKAGES = ["asyncio", "email", "importlib", "logging", "unittest", "xml"]
MOST_HELD_OUT = 500


def read_docstrings() -> dict[str, str]:
    """The label of each text: the package in which a class or function has it as its docstring."""
    labels = {}
    for package in PACKAGES:
        for path in sorted(Path(sysconfig.get_path("stdlib"), package).rglob("*.py")):
            if "test" in path.parts[-3:-1]:
                continue
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                    words = (ast.get_docstring(node) or "").split()
                    if len(words) >= 6:
                        labels[" ".join(words)] = package
    return labels


def read_csv(path: Path) -> dict[str, str]:
    """The label of each text in a file. Exits with the reason if it cannot be used."""
    csv.field_size_limit(sys.maxsize)
    labels: dict[str, str] = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, strict=True)
            if not {"text", "label"} <= set(rows.fieldnames or []):
                sys.exit(f"{path} needs a first line that names the columns text and label")
            for row in rows:
                place = f"{path}, line {rows.line_num}"
                if None in row:
                    sys.exit(f"{place}: too many columns; put a text with commas in double quotes")
                if not row["text"] or not row["label"]:
                    sys.exit(f"{place}: the text or the label is missing")
                if labels.setdefault(row["text"], row["label"]) != row["label"]:
                    sys.exit(f"{place}: an earlier line gives this text another label")
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")
    except (UnicodeDecodeError, csv.Error) as error:
        sys.exit(f"{path} is not a UTF-8 CSV file: {error}")
    if len(labels) < 10 or len(set(labels.values())) < 2:
        sys.exit(f"{path} needs at least 10 different texts and 2 different labels")
    return labels


def train(model: PreTrainedModel, loader: DataLoader, steps: int, learning_rate: float) -> None:
    """Train on `steps` batches, going round the data as often as that takes."""
    optimizer = torch.optim.AdamW(model.parameters(), lr=learning_rate)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    batches = itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), steps)
    model.train()
    progress = tqdm(batches, total=steps, desc="training", unit="step")
    for batch in progress:
        optimizer.zero_grad()
        loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.4f}", refresh=False)


@torch.no_grad()
def accuracy(model: PreTrainedModel, loader: DataLoader) -> float:
    """The share of the texts that the model puts in the right class."""
    model.eval()
    correct = sum((model(**batch).logits.argmax(1) == batch["labels"]).sum() for batch in loader)
    return correct.item() / len(loader.dataset)


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Fine-tune a text classifier.")
    parser.add_argument("csv", type=Path, nargs="?", help="a file with columns text and label")
    parser.add_argument(
        "--model",
        default="sentence-transformers/all-MiniLM-L6-v2",
        help="a Hugging Face name, or a folder",
    )
    parser.add_argument("--output", type=Path, help="a new or empty folder to save the model in")
    parser.add_argument("--steps", type=int, default=120, help="batches to train on")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--length", type=int, default=32, help="tokens to read of each text")
    parser.add_argument("--learning-rate", type=float, default=2e-4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    for name in ("steps", "batch_size", "length", "learning_rate"):
        if not (value := getattr(options, name)) > 0:
            parser.error(f"--{name.replace('_', '-')} must be positive, not {value}")
    if options.output:
        try:  # now, so that a mistake does not cost the training
            options.output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"cannot make the folder {options.output}: {error.strerror}")
        if any(options.output.iterdir()):
            parser.error(f"{options.output} is not empty")
    return options


def main(arguments: list[str] | None = None) -> None:
    """Train, and report the accuracy on texts that the model has not seen."""
    options = parse_options(arguments)
    rows = sorted((read_csv(options.csv) if options.csv else read_docstrings()).items())
    classes = sorted({label for _, label in rows})
    # The split has its own seed, so that every run is judged on the same texts.
    random.Random(0).shuffle(rows)
    split = min(len(rows) // 5, MOST_HELD_OUT)
    held_out, training = rows[:split], rows[split:]

    torch.manual_seed(options.seed)
    try:
        model = AutoModelForSequenceClassification.from_pretrained(
            options.model,
            dtype=torch.float32,
            id2label=dict(enumerate(classes)),
            label2id={label: index for index, label in enumerate(classes)},
            ignore_mismatched_sizes=True,  # a head for other classes is replaced
        )
        tokenizer = AutoTokenizer.from_pretrained(options.model)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot load {options.model} as a text classifier: {error}")
    if tokenizer.pad_token is None:  # as in GPT-2
        tokenizer.pad_token = tokenizer.eos_token
        model.config.pad_token_id = tokenizer.pad_token_id
    tokenizer.model_max_length = min(options.length, tokenizer.model_max_length)

    def collate(chosen: list[tuple[str, str]]) -> BatchEncoding:
        texts, labels = zip(*chosen, strict=True)
        batch = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        batch["labels"] = torch.tensor([model.config.label2id[label] for label in labels])
        return batch

    print(f"{len(training):,} texts to learn from, in the classes {', '.join(classes)}")
    start = time.perf_counter()
    loader = DataLoader(training, options.batch_size, shuffle=True, collate_fn=collate)
    train(model, loader, options.steps, options.learning_rate)
    seconds = time.perf_counter() - start
    print(f"Trained for {options.steps} steps in {seconds:.1f} s with torch {torch.__version__}")

    score = accuracy(model, DataLoader(held_out, options.batch_size, collate_fn=collate))
    commonest = max(Counter(label for _, label in held_out).values()) / split
    print(f"Accuracy on {split} held-out texts: {score:.1%} (the commonest class: {commonest:.1%})")
    if options.output:
        model.save_pretrained(options.output)
        tokenizer.save_pretrained(options.output)
        print(f"Saved in {options.output}")


if __name__ == "__main__":
    main()
