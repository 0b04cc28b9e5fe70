# Plain dropout draws masks of its own, which tests/test_dropout.py examines.
from oracle import FLOATS, WIDE, Case, T


def dropout_backward(torch, grad, mask):
    ops = torch._C if hasattr(torch._C, "native_dropout_backward") else torch.ops.aten
    return ops.native_dropout_backward(grad, mask, 1.25)


CASES = [
    Case("dropout", T(3, 5, 7), 0.4, True, dtypes=FLOATS, values=False),
    Case("dropout", T(3, 5), 0.4, False),
    Case("dropout", T(3, 5), 1.0, True),
    Case("dropout", T(0, 5), 0.4, True),
    Case("feature_dropout", T(3, 5, 2), 0.4, True, dtypes=FLOATS, order=2),
    Case("alpha_dropout", T(3, 5, 2), 0.4, True, dtypes=FLOATS),
    Case("feature_alpha_dropout", T(3, 5, 2), 0.4, True),
    Case("dropout_", T(3, 5), 0.4, True, values=False),
    *(
        Case(f"{name}_", T(3, 5, 2), 0.4, train, node=False)  # ours ends in a copy
        for name in ("feature_dropout", "alpha_dropout", "feature_alpha_dropout")
        for train in (True, False)
    ),
    # These are composites here, so their nodes are those of their parts.
    Case("native_dropout", T(3, 5), 0.4, True, dtypes=FLOATS, node=False),
    Case("native_dropout", T(3, 5), 1.0, None, node=False),
    Case("native_dropout", T(3, 5), 0.4, False, node=False),
    Case("native_dropout", T(3), 1.5, True, raises=RuntimeError),
    Case(dropout_backward, T(3, 5), T(3, 5, dtype="bool"), node=False),
    Case("rrelu", T(3, 9), 0.1, 0.6, True, dtypes=(*WIDE, "bfloat16"), node=False, order=2),
    Case("rrelu", T(3, 9), dtypes=FLOATS, node=False, strides=False),  # ours keeps the layout
    Case("rrelu_", T(3, 9, layout="contiguous"), training=True, node=False),
    Case("rrelu", T(3), 0.6, 0.1, raises=RuntimeError),
]
