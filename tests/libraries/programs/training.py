"""`Trainer` and accelerate on a tiny BERT, which learns whether a sentence has a cat in it."""

import random
import tempfile

import accelerate
import torch
import transformers

from libraries.programs import tiny

DEFAULTS = {
    "max_steps": 20,
    "per_device_train_batch_size": 4,
    "learning_rate": 2e-3,
    "warmup_steps": 2,
    "weight_decay": 0.01,
    "logging_steps": 1,
    "save_strategy": "no",
    "disable_tqdm": True,
    "report_to": "none",
}


def examples(tokenizer, count, seed):
    draw = random.Random(seed)
    others = [word for word in tiny.WORDS.split() if word != "cat"]
    sentences = [draw.sample(others, draw.randint(2, 5)) for _ in range(count)]
    for words in sentences[::2]:
        words[draw.randrange(len(words))] = "cat"
    return [{**tokenizer(" ".join(words)), "label": int("cat" in words)} for words in sentences]


def metrics(evaluation):
    return {"accuracy": (evaluation.predictions.argmax(-1) == evaluation.label_ids).mean().item()}


def fit(model, tokenizer, folder=None, resume=None, **settings):
    """Train, and give what was logged at each step and each evaluation."""
    # accelerate keeps its precision in a state that the whole process shares.
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    with tempfile.TemporaryDirectory() as scratch:
        trainer = transformers.Trainer(
            model,
            transformers.TrainingArguments(str(folder or scratch), **DEFAULTS | settings),
            train_dataset=examples(tokenizer, 30, seed=0),
            eval_dataset=examples(tokenizer, 10, seed=1),
            processing_class=tokenizer,
            compute_metrics=metrics,
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train(resume_from_checkpoint=resume and str(resume))
    names = ("loss", "grad_norm", "learning_rate", "eval_loss", "eval_accuracy")
    history = trainer.state.log_history
    return {name: [entry[name] for entry in history if name in entry] for name in names}


def train(dtype="float64", dropout=0.0, weights_seed=0, **settings):
    shares = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout}
    model = tiny.model("bert", "SequenceClassification", weights_seed, **shares)
    return fit(model.to(getattr(torch, dtype)), tiny.tokenizer(), **settings)


def accelerated_loop(folder):
    """A loop of the user's own, which goes back to a saved state and so repeats its last epoch."""
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    accelerator = accelerate.Accelerator(gradient_accumulation_steps=2)
    tokenizer = tiny.tokenizer()
    model = tiny.model("bert", "SequenceClassification").double()
    optimizer = torch.optim.AdamW(model.parameters())
    collate = transformers.DataCollatorWithPadding(tokenizer)
    loader = torch.utils.data.DataLoader(examples(tokenizer, 16, 0), 4, True, collate_fn=collate)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    model, optimizer, loader, schedule = accelerator.prepare(model, optimizer, loader, schedule)

    def epoch():
        for batch in loader:
            with accelerator.accumulate(model):
                loss = model(**batch).loss
                accelerator.backward(loss)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            yield accelerator.gather(loss).item()

    first = list(epoch())
    accelerator.save_state(folder / torch.__version__)
    second = list(epoch())
    accelerator.load_state(folder / torch.__version__)
    return first, second, list(epoch())
