# Plain dropout draws masks of its own, which tests/test_dropout.py examines.
from oracle import FLOATS, Case, T

CASES = [
    Case("dropout", T(3, 5, 7), 0.4, True, dtypes=FLOATS, values=False),
    Case("dropout", T(3, 5), 0.4, False),
    Case("dropout", T(3, 5), 1.0, True),
    Case("dropout", T(0, 5), 0.4, True),
    Case("feature_dropout", T(3, 5, 2), 0.4, True, dtypes=FLOATS, order=2),
    Case("alpha_dropout", T(3, 5, 2), 0.4, True, dtypes=FLOATS),
    Case("feature_alpha_dropout", T(3, 5, 2), 0.4, True),
]
