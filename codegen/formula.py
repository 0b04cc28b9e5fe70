"""The expression language of pointwise ops: parsing it into a tree, and printing the tree."""

import ast
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from codegen.functions import FUNCTIONS, OPERATORS, Function
from codegen.place import EntryError, Text, require

CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi}
SYNTAX: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.USub: "negate",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.Invert: "bitwise_not",
    ast.And: "logical_and",
    ast.Or: "logical_or",
    ast.Not: "logical_not",
}


@dataclass(frozen=True)
class Variable:
    """A parameter of the op."""

    name: str


@dataclass(frozen=True)
class Constant:
    """A number."""

    value: float


@dataclass(frozen=True)
class Call:
    """An operator or a basic function, applied."""

    name: str
    arguments: tuple["Expression", ...]

    @property
    def function(self) -> Function:
        return OPERATORS.get(self.name) or FUNCTIONS[self.name]


@dataclass(frozen=True)
class Let:
    """A part with a name, which is computed once."""

    name: str
    value: "Expression"


Expression = Variable | Constant | Call | Let


def parse_formula(source: Text, variables: Collection[str], lets: dict[str, Text]) -> Expression:
    """Parses a formula over `variables` and the named parts in `lets`."""
    place = source.place

    def call(name: str, *arguments: ast.expr) -> Call:
        return Call(name, tuple(convert(argument) for argument in arguments))

    def convert(node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value=int() | float() as value):
                return Constant(value)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
                return Constant(-value)
            case ast.Name(id=name) if name in variables:
                return Variable(name)
            case ast.Name(id=name) if name in lets:
                others = {other: text for other, text in lets.items() if other != name}
                return Let(name, parse_formula(lets[name], variables, others))
            case ast.Name(id=name):
                require(name in CONSTANTS, place, f"unknown name '{name}' in the formula")
                return Constant(CONSTANTS[name])
            case ast.UnaryOp() if type(node.op) in SYNTAX:
                return call(SYNTAX[type(node.op)], node.operand)
            case ast.BinOp() if type(node.op) in SYNTAX:
                return call(SYNTAX[type(node.op)], node.left, node.right)
            case ast.Compare(ops=[op], comparators=[right]) if type(op) in SYNTAX:
                return call(SYNTAX[type(op)], node.left, right)
            case ast.BoolOp(values=[first, *rest]):
                second = rest[0] if len(rest) == 1 else ast.BoolOp(node.op, rest)
                return call(SYNTAX[type(node.op)], first, second)
            case ast.IfExp():
                return call("select", node.test, node.body, node.orelse)
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                require(name in FUNCTIONS, place, f"'{name}' is not in codegen/functions.py")
                arity = FUNCTIONS[name].arity
                require(len(node.args) == arity, place, f"'{name}' takes {arity} arguments")
                return call(name, *node.args)
        raise EntryError(place, f"a formula cannot hold '{ast.unparse(node)}'")

    try:
        return convert(ast.parse(source.text, mode="eval").body)
    except SyntaxError as error:
        raise EntryError(place, f"cannot read the formula '{source.text}': {error.msg}") from None


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and everything inside it."""
    yield expression
    if isinstance(expression, Let):
        yield from walk(expression.value)
    elif isinstance(expression, Call):
        for argument in expression.arguments:
            yield from walk(argument)


def variables_of(expression: Expression) -> set[str]:
    """The parameters that the expression reads."""
    return {part.name for part in walk(expression) if isinstance(part, Variable)}


def cpp_number(value: float) -> str:
    """A constant as a C++ literal."""
    if math.isnan(value):
        return '__builtin_nan("")'
    return repr(value).replace("inf", "__builtin_inf()").lower()


@dataclass(frozen=True)
class Target:
    """A language that a formula can be printed in."""

    spelling: Callable[[Function], str]
    constant: str
    mask_to_number: str
    number_to_mask: str


SIMD = Target(
    lambda function: function.simd,
    constant="splat<T>({0})",
    mask_to_number="({0} ? splat<T>(1) : splat<T>(0))",
    number_to_mask="({0} != splat<T>(0))",
)
TENSOR_OPS = Target(
    lambda function: function.tensor,
    constant="operands.constant({0})",
    mask_to_number="operands.from_mask({0})",
    number_to_mask="ops::ne({0}, 0)",
)


class Printer:
    """Prints a formula as C++. Each part is a number or a mask, as its use requires."""

    def __init__(self, target: Target, masks: Collection[str], *, bitwise: bool = False) -> None:
        self.target = target
        self.masks = masks  # the variables that are masks
        self.bitwise = bitwise  # whether `&` on two numbers works on their bits
        self.statements: dict[str, str] = {}  # these must come before the printed expression

    def number(self, expression: Expression) -> str:
        """The expression as a number."""
        text, is_mask = self.print(expression)
        return self.target.mask_to_number.format(text) if is_mask else text

    def mask(self, expression: Expression) -> str:
        """The expression as a mask."""
        text, is_mask = self.print(expression)
        return text if is_mask else self.target.number_to_mask.format(text)

    def print(self, expression: Expression) -> tuple[str, bool]:
        """The text, and whether it is a mask."""
        if isinstance(expression, Variable):
            return expression.name, expression.name in self.masks
        if isinstance(expression, Constant):
            return self.target.constant.format(cpp_number(expression.value)), False
        if isinstance(expression, Let):
            text, is_mask = self.print(expression.value)
            self.statements[expression.name] = f"const auto {expression.name} = {text};"
            return expression.name, is_mask

        function, arguments = expression.function, expression.arguments
        if expression.name.startswith("bitwise_") and (
            not self.bitwise or any(self.print(argument)[1] for argument in arguments)
        ):
            function = OPERATORS[expression.name.replace("bitwise_", "logical_")]
        if expression.name == "select":
            texts = [self.mask(arguments[0]), *map(self.number, arguments[1:])]
        else:
            texts = list(map(self.mask if function.takes_masks else self.number, arguments))
        return self.target.spelling(function).format(*texts), function.gives_mask
