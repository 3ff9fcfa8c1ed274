"""`docs/operators.md` lists what the registry has. Running this file rewrites its table."""

from onnx import defs

from harness import ROOT, tool

PAGE, HEADER = ROOT / "docs/operators.md", "| Operator | From opset | Types | Limits |\n"
FAMILIES = {
    "floats": {"float16", "float", "double"},
    "integers": {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float8": {f"float8e{layout}" for layout in ("4m3fn", "4m3fnuz", "5m2", "5m2fnuz")},
}


def types_of(name):
    """Those that ONNX allows for the first input, or else the first output."""
    domain, _, name = name.rpartition(".")
    if not defs.has(name, domain):
        return ""
    schema = defs.get_schema(name, domain)
    allowed = [*schema.inputs, *schema.outputs][0].types
    names = {text.rstrip(")").rsplit("(")[-1] for text in allowed}
    names -= {"complex64", "complex128"}
    for family, members in FAMILIES.items():
        names = names - members | {family} if members <= names else names
    return ", ".join(sorted(names))


def current_page():
    rows = (line.split("\t") for line in tool("onnx-compile", "--list-operators").splitlines())
    table = "".join(
        f"| {op} | {since} | {types_of(op)} | {limits} |\n" for op, since, limits in rows
    )
    return PAGE.read_text().split(HEADER)[0] + HEADER + "|---|--:|---|---|\n" + table


def test_the_table_is_current():
    assert PAGE.read_text() == current_page()


if __name__ == "__main__":
    PAGE.write_text(current_page())
