"""The checks of `module_db`: each class's samples in training and evaluation, and its errors."""

import dataclasses
import functools

import torch
from torch.testing._internal.common_modules import ModuleErrorEnum, module_db

import glasstorch
from conformance.compare import assert_agree, assert_same_error
from conformance.ops import describe, gradients
from conformance.runner import Check
from conformance.translate import Translator, find
from oracle import dtype_name

COLUMNS = ("training", "evaluation", "errors")


class ModuleTranslator(Translator):
    """Also carries the layers and the options that a constructor may be given."""

    def __call__(self, value):
        if isinstance(value, torch.nn.TransformerEncoderLayer):
            return self._encoder_layer(value)
        if dataclasses.is_dataclass(value):
            return getattr(self.framework.nn, type(value).__name__)(
                **self(dataclasses.asdict(value))
            )
        return super().__call__(value)

    def _encoder_layer(self, layer):
        attention = layer.self_attn
        copy = self.framework.nn.TransformerEncoderLayer(
            attention.embed_dim,
            attention.num_heads,
            layer.linear1.out_features,
            layer.dropout.p,
            self(layer.activation),
            layer.norm1.eps,
            attention.batch_first,
            layer.norm_first,
            layer.linear1.bias is not None,
        )
        copy.load_state_dict(Translator(self.framework)(dict(layer.state_dict())))
        return copy


def describe_sample(index, sample):
    def arguments(call):
        named = [f"{key}={describe(value)}" for key, value in call.kwargs.items()]
        return f"({', '.join([*map(describe, call.args), *named])})"

    calls = filter(None, (sample.constructor_input, sample.forward_input))
    return f"#{index} {''.join(map(arguments, calls))}"


def construct(entry, sample, translate):
    translate.framework.manual_seed(42)
    arguments = sample.constructor_input
    return find(translate.framework, entry.name)(
        *translate(arguments.args), **translate(arguments.kwargs)
    )


def run_forward(module, sample, translate):
    return module(*translate(sample.forward_input.args), **translate(sample.forward_input.kwargs))


def state_of(module):
    """A copy of each member that has a shape yet, and the name of the class of each other."""
    return {
        name: kind
        if "Uninitialized" in (kind := type(member).__name__)
        else member.detach().clone()
        for name, member in module.state_dict(keep_vars=True).items()
    }


def switch_off_dropout(module):
    """Our masks are not PyTorch's. The op table compares their distributions."""
    for each in module.modules():
        if type(each).__name__ == "Dropout":
            each.p = 0.0
        elif isinstance(vars(each).get("dropout"), float):
            each.dropout = 0.0


def observe(framework, entry, sample, dtype, training, *, widen=False):
    module = construct(entry, sample, ModuleTranslator(framework))
    translate = ModuleTranslator(framework, widen=widen)
    seen = {"the first state": state_of(module), "the repr": repr(module)}
    module.to(translate(dtype)).train(training)
    switch_off_dropout(module)
    seen["the result"] = result = run_forward(module, sample, translate)
    seen["the inputs afterwards"] = translate.tensors
    seen["the gradients"] = gradients(framework, result, [*translate.tensors, *module.parameters()])
    seen["the state afterwards"] = state_of(module)
    seen["the class afterwards"] = type(module).__name__
    return seen


def check_sample(entry, sample, dtype, training):
    observed = functools.partial(
        observe, entry=entry, sample=sample, dtype=dtype, training=training
    )
    theirs, ours = observed(torch), observed(glasstorch)
    exact = functools.cache(lambda: observed(torch, widen=True))
    narrowest = dtype_name(torch.empty(0, dtype=dtype))
    for part in theirs:
        assert_agree(
            ours[part], theirs[part], part, exact=lambda part=part: exact()[part], dtype=narrowest
        )


def sample_trials(entry, training):
    for dtype in sorted(entry.dtypes, key=str):
        if dtype != torch.complex32:  # a dtype that we do not have
            samples = entry.module_inputs_func(
                entry, device="cpu", dtype=dtype, requires_grad=True, training=training
            )
            for index, sample in enumerate(samples):
                trial = functools.partial(check_sample, entry, sample, dtype, training)
                yield f"{dtype} {describe_sample(index, sample)}", trial


def error_trials(entry):
    def fail(framework, error_input):
        translate, sample = ModuleTranslator(framework), error_input.module_error_input
        module = construct(entry, sample, translate)
        if error_input.error_on == ModuleErrorEnum.FORWARD_ERROR:
            run_forward(module, sample, translate)

    error_inputs = entry.module_error_inputs_func(
        entry, device="cpu", dtype=torch.float32, requires_grad=False, training=True
    )
    for index, error_input in enumerate(error_inputs):
        calls = [functools.partial(fail, each, error_input) for each in (glasstorch, torch)]
        description = describe_sample(index, error_input.module_error_input)
        yield description, functools.partial(assert_same_error, *calls)


def checks():
    for entry in module_db:
        name = entry.name.removeprefix("nn.")
        for column in ("training", "evaluation"):
            trials = functools.partial(sample_trials, entry, column == "training")
            yield Check("modules", name, column, trials)
        if entry.module_error_inputs_func is not None:
            yield Check("modules", name, "errors", functools.partial(error_trials, entry))
