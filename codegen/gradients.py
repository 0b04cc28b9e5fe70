"""Prints an entry's gradient formulas, and works out what the backward node must save for each."""

import re
from collections.abc import Collection, Iterable

from codegen.entry import Entry
from codegen.place import Text, require
from codegen.writer import Writer

# A name that is not a member, not qualified, and not inside a string or a number.
WORD = re.compile(r'"[^"]*"|(?<![\w.:])([A-Za-z_]\w*)(?![\w]|::)')
LAYOUT_USE = re.compile(r"\.(sizes?|strides?|offset|dim|numel|dtype|device|defined)\(")


def mask_of(indices: Iterable[int]) -> str:
    """A set of positions as a C++ bit mask."""
    return bin(sum(1 << index for index in set(indices)))


def mentions(formula: str) -> tuple[set[str], set[str]]:
    """The variables that the formula mentions, and those of which it needs more than the layout."""
    mentioned, by_value = set(), set()
    for match in WORD.finditer(formula):
        name, before, after = match[1], formula[: match.start()], formula[match.end() :]
        if name and not after.startswith("("):
            mentioned.add(name)
            if not LAYOUT_USE.match(after) and not re.search(r"\blayout\($", before):
                by_value.add(name)
    return mentioned, by_value


def qualify(formula: str, ops: Collection[str]) -> str:
    """Writes `ops::` before each op that is called, so that no parameter can hide it."""

    def replace(match: re.Match[str]) -> str:
        is_call = match[1] in ops and formula[match.end() :].startswith("(")
        return f"ops::{match[0]}" if is_call else match[0]

    return WORD.sub(replace, formula)


def print_formula(
    out: Writer, entry: Entry, names: tuple[str, ...], source: Text, ops: Collection[str]
) -> str:
    """Prints the function for one formula, and returns its row of the table."""
    signature = entry.signature
    results = {"result": 0} | {name: i for i, name in enumerate(signature.result_names) if name}
    positions = {parameter.name: i for i, parameter in enumerate(entry.parameters)}
    variables = {"grads": "call.grads", "wanted": "call.wanted", "grad": "call.grads[0]"}
    for name, index in results.items():
        variables |= {name: f"call.results[{index}]", f"grad_{name}": f"call.grads[{index}]"}
    for index, parameter in enumerate(entry.parameters):
        variables[parameter.name] = parameter.unpack(f"call.arguments[{index}]")

    mentioned, by_value = mentions(source.text)
    called = {m[1] for m in re.finditer(r"\bops::(\w+)\(", qualify(source.text, ops))}
    for name in sorted(called):
        require(name in ops, source.place, f"there is no op '{name}'")

    function = f"{entry.symbol}_gradient_{names[0]}"
    out.add("", f"void {function}([[maybe_unused]] const BackwardCall& call, Tensors& into) {{")
    for name, value in variables.items():
        if name in mentioned:
            out.add(f"  const auto& {name} = {value};")
    out.add_from_entry(f"  put(into, {qualify(source.text, ops)});", source)
    out.add("}")

    tensors = {p.name: positions[p.name] for p in entry.parameters if p.holds_tensors}
    masks = [
        mask_of(positions[name] for name in names),
        mask_of(index for name, index in tensors.items() if name in by_value),
        mask_of(index for name, index in tensors.items() if name in mentioned - by_value),
        mask_of(index for name, index in results.items() if name in mentioned - set(positions)),
    ]
    return f"    {{{', '.join(masks)}, {function}}},"


def print_gradient(out: Writer, entry: Entry, ops: Collection[str]) -> str:
    """Prints the entry's Gradient, and returns its name."""
    rows = [print_formula(out, entry, *formula, ops) for formula in entry.gradients.items()]
    given = {name for names in entry.gradients for name in names}
    differentiable = mask_of(i for i, p in enumerate(entry.parameters) if p.name in given)
    auxiliary = mask_of(entry.signature.result_names.index(name) for name in entry.auxiliary)
    symbol = entry.symbol
    out.add("", f"constexpr Formula {symbol}_formulas[] = {{")
    out.add("    // gives, needs_values, needs_layouts, needs_results, run", *rows, "};")
    fields = f'"{entry.node}", {symbol}_formulas, {differentiable}, {auxiliary}'
    out.add(f"constexpr Gradient {symbol}_gradient{{{fields}}};")
    return f"{symbol}_gradient"
