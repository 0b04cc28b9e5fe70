"""Groups the ops under their Python names, and prints that table for the bindings."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from codegen.entry import Entry, Form
from codegen.signature import Parameter
from codegen.writer import Writer


@dataclass
class PythonName:
    """A function, method or operator, and the forms that it tries in order."""

    name: str
    place: str  # a member of Overloads::Place
    exported: bool = False
    forms: list[tuple[Entry, Form]] = field(default_factory=list)

    def parameters(self, form: Form) -> list[Parameter]:
        """The parameters that a caller spells out: for a method, all but `self`."""
        parameters = list(form.parameters)
        if self.place != "Function":
            named_input = [p for p in parameters if p.name == "input"]
            parameters.remove((named_input or parameters)[0])
        return parameters

    def docstring(self) -> str:
        """A signature and a line of description for each entry."""
        paragraphs = []
        for entry, form in self.forms:
            if form.kind == "Out":
                continue
            words = []
            for parameter in self.parameters(form):
                if parameter.keyword_only and "*" not in words:
                    words.append("*")
                default = "" if parameter.default is None else f"={parameter.default}"
                words.append(parameter.name + default)
            if self.place == "Function" and form.kind == "Functional" and "out" in entry.variants:
                words += ["out=None"] if "*" in words else ["*", "out=None"]
            doc = entry.doc + (" In place." if form is not entry.forms[0] else "")
            paragraphs.append(
                f"{self.name}({', '.join(words)})\n\n{doc}\nDeclared at {entry.place}."
            )
        return "\n\n".join(paragraphs)


def places_of(entry: Entry, form: Form) -> Iterator[tuple[str, str]]:
    """Each (place, name) under which Python can call `form`."""
    added_in_place = form.kind == "InPlace" and not entry.is_in_place
    for name in (entry.signature.name, *entry.aliases):
        name += "_" * added_in_place
        yield "Function", name
        if form.kind != "Out" and "method" in entry.variants:
            yield "Method", name
    for operator in entry.operators if form.kind != "Out" else ():
        plain = operator.replace("__i", "__", 1)
        assigns = plain != operator and plain in entry.operators
        if assigns == added_in_place:
            yield "Operator", operator


def python_names(entries: list[Entry]) -> list[PythonName]:
    """Every Python name, with its out= forms after the others."""
    names: dict[tuple[str, str], PythonName] = {}
    for entry in entries:
        for form in () if entry.is_fused_gradient else entry.forms:
            for place, name in places_of(entry, form):
                python = names.setdefault((place, name), PythonName(name, place))
                python.forms.append((entry, form))
                python.exported |= "function" in entry.variants and not name.startswith("_")
    for python in names.values():
        python.forms.sort(key=lambda pair: pair[1].kind == "Out")
    return [names[key] for key in sorted(names)]


def print_table(names: list[PythonName]) -> str:
    """The text of generated/all_overloads.cpp."""
    out = Writer("all_overloads.cpp", "every Python name, and the ops behind it.")
    out.add('#include "dispatch/op.h"', "", "namespace glass {", "namespace table {")
    symbols = sorted({form.symbol for python in names for _, form in python.forms})
    out.add(*(f"extern const Op {symbol}_op;" for symbol in symbols), "", "namespace {")
    rows = []
    for index, python in enumerate(names):
        ops = ", ".join(f"&{form.symbol}_op" for _, form in python.forms)
        out.add(f"constexpr const Op* ops_{index}[] = {{{ops}}};")
        fields = [
            f'"{python.name}"',
            f"Overloads::Place::{python.place}",
            str(python.exported).lower(),
            f"ops_{index}",
            json.dumps(python.docstring()),
        ]
        rows.append(f"    {{{', '.join(fields)}}},")
    out.add("", "constexpr Overloads overloads[] = {", *rows, "};")
    out.add("}  // namespace", "}  // namespace table", "")
    out.add("Span<Overloads> all_overloads() { return table::overloads; }")
    out.add("", "}  // namespace glass")
    return out.text()
