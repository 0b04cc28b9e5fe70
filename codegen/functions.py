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
    "abs": plain("abs"),
    "exp": plain("exp"),
    "sqrt": plain("sqrt"),
    "fma": Function(3, "simd::fma({0}, {1}, {2})", "ops::add(ops::mul({0}, {1}), {2})"),
    "isnan": Function(1, "({0} != {0})", "ops::ne({0}, {0})", gives_mask=True),
}
