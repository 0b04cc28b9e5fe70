"""Parses `name.overload(Type name=default, ...) -> results`, and knows each type's spellings."""

import json
import re
from dataclasses import dataclass

from codegen.place import EntryError, Place, require


@dataclass(frozen=True)
class Type:
    """One type of parameter, as each target spells it."""

    tag: str  # in Parameter::Type
    cpp: str
    reader: str  # the method of Value that unpacks it
    python: str
    has_own_none: bool = False  # its C++ type can say None without std::optional


TYPES = {
    "Tensor": Type("Tensor", "const Tensor&", "tensor", "Tensor", True),
    "Tensor[]": Type("TensorList", "TensorList", "tensors", "Sequence[Tensor]", True),
    "Mask": Type("Mask", "const Tensor&", "tensor", "Tensor", True),
    "Operand": Type("Operand", "Operand", "operand", "Tensor | _float", True),
    "Number": Type("Number", "Scalar", "scalar", "_float | Tensor"),
    "Scalar": Type("Scalar", "Scalar", "scalar", "_float | Tensor"),
    "bool": Type("Bool", "bool", "boolean", "_bool"),
    "int": Type("Int", "int64_t", "integer", "_int"),
    "float": Type("Float", "double", "floating", "_float | Tensor"),
    "int[]": Type("IntList", "IntList", "integers", "Sequence[_int]"),
    "str": Type("String", "std::string_view", "text", "str"),
    "DType": Type("DType", "DType", "dtype", "_dtype"),
    "Device": Type("Device", "Device", "device", "_DeviceLike"),
    "MemoryFormat": Type("MemoryFormat", "MemoryFormat", "memory_format", "_memory_format"),
    "Generator": Type("Generator", "Generator*", "generator", "Generator", True),
}

NAMED_DEFAULTS = {
    "bool": {"True": "true", "False": "false"},
    "DType": {"bool": "DType::Bool", "int64": "DType::Int64", "float32": "DType::Float32"},
    "MemoryFormat": {
        "contiguous_format": "MemoryFormat::Contiguous",
        "preserve_format": "MemoryFormat::Preserve",
    },
}

PARAMETER = re.compile(
    r"(?P<base>\w+)(?P<marks>[!?]*)(?P<list>\[\d*\]|\.\.\.)?(?P<optional>\?)?"
    r" +(?P<name>[A-Za-z_]\w*)(?: *= *(?P<default>.+))?"
)


@dataclass(frozen=True)
class Parameter:
    """One parameter of an op."""

    name: str
    type_name: str
    optional: bool = False
    written: bool = False
    keyword_only: bool = False
    variadic: bool = False
    repeat: int = 0
    default: str | None = None

    @property
    def type(self) -> Type:
        return TYPES[self.type_name]

    @property
    def holds_tensors(self) -> bool:
        return self.type_name in ("Tensor", "Tensor[]", "Mask", "Operand")

    @property
    def is_std_optional(self) -> bool:
        return self.optional and not self.type.has_own_none

    @property
    def cpp_type(self) -> str:
        return f"std::optional<{self.type.cpp}>" if self.is_std_optional else self.type.cpp

    def unpack(self, value: str) -> str:
        """The C++ that reads this parameter from the Value `value`."""
        if self.type_name == "Operand":
            return f"Operand({value})"
        if self.is_std_optional:
            return f"{value}.optional(&Value::{self.type.reader})"
        return f"{value}.{self.type.reader}()"

    def default_integers(self) -> list[int]:
        """The default of a list of integers."""
        value = json.loads(self.default or "")
        return [int(item) for item in (value if isinstance(value, list) else [value] * self.repeat)]

    def cpp_default(self) -> str:
        """The default as a C++ expression. Raises ValueError or KeyError if it does not fit."""
        text = self.default or ""
        if text == "None":
            if not self.optional:
                raise ValueError(text)
            return "{}"
        if self.type_name in NAMED_DEFAULTS:
            return NAMED_DEFAULTS[self.type_name][text]
        if self.type_name == "int[]":
            return "{" + ", ".join(map(str, self.default_integers())) + "}"
        if self.type_name == "str":
            return json.dumps(text.strip("'\""))
        if self.type_name == "int" or (self.type_name != "float" and text.lstrip("-").isdigit()):
            return f"int64_t{{{int(text)}}}"
        return repr(float(text)).replace("inf", "__builtin_inf()")


@dataclass(frozen=True)
class Signature:
    """An op's name, parameters and results."""

    name: str
    overload: str
    parameters: tuple[Parameter, ...]
    returns: str  # a member of Entry::Returns
    result_names: tuple[str, ...]  # "" where a result has no name

    @property
    def cpp_result(self) -> str:
        tuple_type = f"std::array<Tensor, {len(self.result_names)}>"
        spelling = {"Nothing": "void", "One": "Tensor", "List": "Tensors", "Tuple": tuple_type}
        return spelling[self.returns]


def split_commas(text: str) -> list[str]:
    """Splits at the commas that are not inside square brackets."""
    return [part.strip() for part in re.split(r",(?![^\[]*\])", text) if part.strip()]


def parse_parameter(text: str, keyword_only: bool, place: Place) -> Parameter:
    """Parses `Type name=default`."""
    match = PARAMETER.fullmatch(text)
    if match is None:
        raise EntryError(place, f"cannot read the parameter '{text}'; expected 'Type name'")
    suffix = match["list"] or ""
    type_name = match["base"] + ("[]" if suffix else "")
    require(type_name in TYPES, place, f"unknown type '{type_name}'; known: {', '.join(TYPES)}")
    parameter = Parameter(
        name=match["name"],
        type_name=type_name,
        optional="?" in match["marks"] or bool(match["optional"]),
        written="!" in match["marks"],
        keyword_only=keyword_only,
        variadic=suffix == "...",
        repeat=int(suffix.strip("[].") or 0),
        default=match["default"],
    )
    require(match["base"] == "Tensor" or not parameter.written, place, "only a Tensor takes '!'")
    if parameter.default is not None:
        try:
            parameter.cpp_default()
        except (KeyError, ValueError):
            message = f"'{parameter.default}' cannot be the default of '{text.split('=')[0]}'"
            raise EntryError(place, message) from None
    return parameter


def parse_results(text: str, place: Place) -> tuple[str, tuple[str, ...]]:
    """Parses what follows the arrow."""
    simple = {"()": ("Nothing", ()), "Tensor": ("One", ("",)), "Tensor[]": ("List", ("",))}
    if text in simple:
        return simple[text]
    items = [re.fullmatch(r"Tensor(?: +(\w+))?", item) for item in split_commas(text[1:-1])]
    is_tuple = text.startswith("(") and len(items) > 1 and all(items)
    require(is_tuple, place, f"the result '{text}' is not Tensor, Tensor[], () or a tuple")
    return "Tuple", tuple(item[1] or "" for item in items if item)


def parse_signature(text: str, place: Place) -> Signature:
    """Parses the `op:` line of an entry."""
    match = re.fullmatch(r"(\w+)(?:\.(\w+))?\((.*)\) *-> *(.+)", " ".join(text.split()))
    if match is None:
        raise EntryError(place, f"cannot read '{text}'; expected 'name(parameters) -> results'")
    parameters = []
    keyword_only = False
    for item in split_commas(match[3]):
        if item == "*":
            keyword_only = True
        else:
            parameters.append(parse_parameter(item, keyword_only, place))
    names = [parameter.name for parameter in parameters]
    require(len(set(names)) == len(names), place, "two parameters have the same name")
    require(len(names) <= 20, place, "an op takes at most 20 parameters")
    return Signature(match[1], match[2] or "", tuple(parameters), *parse_results(match[4], place))
