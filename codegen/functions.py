"""The basic functions of the formula language, and how each target spells them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Function:
    """A basic function. In the spellings, `{0}`, `{1}`, ... stand for its arguments."""

    arity: int
    simd: str
    tensor: str
    takes_masks: bool = False
    gives_mask: bool = False
    may_fail: bool = False  # for integers


def plain(name: str, arity: int = 1, *, op: str = "", may_fail: bool = False) -> Function:
    """A function that is `simd::name` on vectors and `ops::name`, or `ops::op`, on tensors."""
    arguments = ", ".join(f"{{{index}}}" for index in range(arity))
    simd, tensor = f"simd::{name}({arguments})", f"ops::{op or name}({arguments})"
    return Function(arity, simd, tensor, may_fail=may_fail)


def infix(symbol: str, op: str, *, takes_masks: bool = False, gives_mask: bool = False) -> Function:
    """A C++ operator on vectors, and `ops::op` on tensors."""
    return Function(
        2, f"({{0}} {symbol} {{1}})", f"ops::{op}({{0}}, {{1}})", takes_masks, gives_mask
    )


# What the operators of a formula stand for.
OPERATORS = {
    "add": infix("+", "add"),
    "subtract": infix("-", "sub"),
    "multiply": infix("*", "mul"),
    "divide": infix("/", "div"),
    "negate": Function(1, "(-{0})", "ops::neg({0})"),
    "equal": infix("==", "eq", gives_mask=True),
    "not_equal": infix("!=", "ne", gives_mask=True),
    "less": infix("<", "lt", gives_mask=True),
    "less_equal": infix("<=", "le", gives_mask=True),
    "greater": infix(">", "gt", gives_mask=True),
    "greater_equal": infix(">=", "ge", gives_mask=True),
    "bitwise_and": infix("&", "bitwise_and"),
    "bitwise_or": infix("|", "bitwise_or"),
    "bitwise_xor": infix("^", "bitwise_xor"),
    "bitwise_not": Function(1, "(~{0})", "ops::bitwise_not({0})"),
    "logical_and": infix("&", "logical_and", takes_masks=True, gives_mask=True),
    "logical_or": infix("|", "logical_or", takes_masks=True, gives_mask=True),
    "logical_xor": infix("^", "logical_xor", takes_masks=True, gives_mask=True),
    "logical_not": Function(1, "(~{0})", "ops::logical_not({0})", True, True),
    "select": Function(3, "({0} ? {1} : {2})", "ops::where({0}, {1}, {2})"),
}

# What a formula may call by name.
FUNCTIONS = {
    # src/cpu/math/exact.h
    **{name: plain(name) for name in ("abs", "sqrt", "floor", "ceil", "trunc", "round")},
    **{name: plain(name, 2) for name in ("maximum", "minimum", "copysign", "nextafter", "gcd")},
    **{name: plain(name, 2, may_fail=True) for name in ("fmod", "remainder")},
    "floor_divide": plain("floor_divide", 2, op="_div_floor", may_fail=True),
    "trunc_divide": plain("trunc_divide", 2, op="_div_trunc", may_fail=True),
    "shift_left": plain("shift_left", 2, op="bitwise_left_shift"),
    "shift_right": plain("shift_right", 2, op="bitwise_right_shift"),
    "fma": Function(3, "simd::fma({0}, {1}, {2})", "ops::add(ops::mul({0}, {1}), {2})"),
    "isnan": Function(1, "({0} != {0})", "ops::ne({0}, {0})", gives_mask=True),
    # src/cpu/math/exponential.h
    **{name: plain(name) for name in ("exp", "exp2", "expm1", "log", "log1p", "log2", "log10")},
    **{name: plain(name) for name in ("sigmoid", "tanh", "sinh", "cosh", "asinh", "acosh")},
    "pow": plain("pow", 2),
    "uniform_pow": plain("uniform_pow", 2, op="pow"),  # the exponent must come from a number
    # src/cpu/math/trigonometric.h
    **{name: plain(name) for name in ("sin", "cos")},
    **{name: plain(name, 2) for name in ("atan2", "hypot")},
    # src/cpu/math/special.h
    **{name: plain(name) for name in ("erf", "erfc", "erfinv", "lgamma")},
    "normal_cdf": Function(
        1, "simd::normal_cdf({0})", "ops::mul(ops::erfc(ops::mul({0}, -0.7071067811865476)), 0.5)"
    ),
    "polygamma": Function(
        2, "simd::polygamma({0}, {1})", "ops::polygamma({0}.item().to<int64_t>(), {1})"
    ),
}
