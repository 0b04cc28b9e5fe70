"""Recurrent layers and cells."""

from oracle import Case, T

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def weight(*shape):
    bound = shape[-1] ** -0.5
    return T(*shape, low=-bound, high=bound)


def stack(name, steps, batch, units, *, layers=1, both=False, bias=True, project=0, **options):
    """`steps` is a number, or the batch sizes of packed sequences."""
    features, directions, width, rows = 5, 1 + both, project or units, GATES[name] * units
    weights = []
    for index in range(layers * directions):
        weights += [weight(rows, features if index < directions else width * directions)]
        weights += [weight(rows, width)] + [weight(rows), weight(rows)] * bias
        weights += [weight(width, units)] * bool(project)
    state = T(layers * directions, batch, width)
    if name == "lstm":
        state = [state, T(layers * directions, batch, units)]
    rest = state, weights, bias, layers, 0.0, True, both
    # PyTorch records a node for each op of each step, and we record one for the layer.
    options = {"node": False, "terms": rows * batch + 20, **options}
    if isinstance(steps, list):
        sizes = T(values=steps, dtype="int64", layout="contiguous")
        return Case(name, T(sum(steps), features), sizes, *rest, meta=False, **options)
    first = options.pop("batch_first", False)
    shape = (batch, steps) if first else (steps, batch)
    return Case(name, T(*shape, features), *rest, first, **options)


def cell(name, batch, units, bias=True, state_batch=None, **options):
    rows, state = GATES[name] * units, T(state_batch or batch, units)
    weights = [weight(rows, 5), weight(rows, units)] + [weight(rows), weight(rows)] * bias
    state = [state, state] if name == "lstm" else state
    # PyTorch's GRU cell happens to end in an op that follows the old state's strides.
    options = {"node": False, "strides": name != "gru", "terms": rows, **options}
    return Case(f"{name}_cell", T(batch, 5), state, *weights, **options)


CASES = [
    *(
        case
        for name in GATES
        for case in (
            stack(name, 3, 2, 4, order=2),
            stack(name, 5, 4, 3, layers=2, both=True, batch_first=True, bias=False, order=2),
            stack(name, [4, 4, 3, 1, 1], 4, 3, both=True, order=2),
            stack(name, 2, 0, 3),
            stack(name, 0, 2, 3, raises=RuntimeError),
            cell(name, 3, 19, order=2),
            cell(name, 17, 4, bias=False),
            cell(name, 3, 4, state_batch=2, raises=RuntimeError),
        )
    ),
    stack("lstm", 5, 3, 6, project=2, layers=2, both=True, order=2),
    stack("lstm", [3, 3, 2, 1], 3, 6, project=4, bias=False, both=True, order=2),
    stack("lstm", 6, 1, 37),
    # Threads take whole sequences of these, and parts of each step's product of the last.
    stack("lstm", [13, 13, 11, 7, 7, 2, 1], 13, 67, both=True),
    stack("gru", 7, 9, 70),
    stack("gru", 4, 5, 230, dtypes="float32"),
    stack("gru", 2, 3, 4, dtypes=("float16", "bfloat16")),
]
