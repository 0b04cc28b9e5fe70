"""Prints a family's header: its `ops::` functions, and the handwritten functions that it needs."""

from collections import defaultdict
from collections.abc import Sequence

from codegen.entry import Entry, Form
from codegen.signature import Parameter
from codegen.writer import Writer

NAMESPACES = {
    "shape": "shape",
    "check": "shape",
    "kernel": "cpu",
    "update": "cpu",
    "view": "views",
    "composite": "composite",
    "reference": "composite",
    "complex": "complex_form",
}


def declare(
    parameters: Sequence[Parameter], *, public: bool = False, defaults: bool = False
) -> list[str]:
    """The C++ parameters. Only those at the end of the list can keep their defaults."""
    declared = []
    for parameter in reversed(parameters):
        defaults = defaults and parameter.default is not None
        text = f"{parameter.cpp_type} {parameter.name}"
        if public:
            text = text.replace("std::optional<IntList>", "OptionalIntList")
        if defaults:
            value = parameter.cpp_default()
            is_list = parameter.type_name == "int[]" and parameter.default != "None"
            text += f" = IntList{value}" if is_list else f" = {value}"
        declared.append(text)
    return declared[::-1]


def cpp_forms(entry: Entry) -> list[Form]:
    """The forms that have a function in `ops::`."""
    return [form for form in entry.forms if form.kind != "Out"]


def handwritten_declaration(entry: Entry, role: str) -> str:
    """The declaration of the function that `entry` names under the key `role`."""
    signature = entry.signature
    parameters = declare(entry.parameters)
    result = signature.cpp_result
    if role == "shape":
        result = result.replace("Tensor", "TensorSpec")
    elif role in ("check", "update"):
        result = "void"
    elif role == "kernel" and entry.kind == "Primitive":
        names = signature.result_names
        parameters = [f"const Tensor& /*{name or 'result'}*/" for name in names] + parameters
        result = "void"
    return f"{result} {entry.functions[role].text}({', '.join(parameters)});"


def print_header(family: str, entries: list[Entry]) -> str:
    """The text of generated/<family>.h."""
    functions = []
    handwritten: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in entries:
        functions += ["", f"// {entry.doc}"]
        for form in cpp_forms(entry):
            parameters = ", ".join(declare(form.parameters, public=True, defaults=True))
            functions.append(f"{entry.signature.cpp_result} {form.name}({parameters});")
        for role in entry.functions:
            handwritten[NAMESPACES[role]][handwritten_declaration(entry, role)] = None

    out = Writer(f"{family}.h", f"the ops of ops/{family}.yaml.")
    out.add("#pragma once", "", '#include "dispatch/value.h"')
    out.namespace("glass::ops", functions)
    for namespace, declarations in sorted(handwritten.items()):
        out.namespace(f"glass::{namespace}", list(declarations))
    return out.text()
