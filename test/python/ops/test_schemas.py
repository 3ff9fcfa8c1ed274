"""The converters keep up with the installed ONNX and ONNX Runtime.

`checked_schemas.txt` has the schemas that the converters were compared with. For one that it lacks,
read what changed in the signature and in the text, and make the converter follow. Then run this
file, which rewrites the list.
"""

import functools
import hashlib
from collections import defaultdict
from pathlib import Path

import onnx
from onnx import defs
from onnxruntime.capi import _pybind_state

from harness import build, emit, refusal, tool

LIST = Path(__file__).with_name("checked_schemas.txt")
HEADER = "# An operator, a digest of its signatures, and its versions. See test_schemas.py.\n"
ON_TEXT = {"RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit", "TfIdfVectorizer"}
# Nothing runs these first versions, which opset 7 or an earlier one replaced.
ABANDONED = {"GlobalLpPool", "LpPool", "Tile", "Upsample"}


@functools.cache
def first_opsets():
    rows = (line.split("\t") for line in tool("onnx-compile", "--list-operators").splitlines())
    return {name: int(since) for name, since, _ in rows}


def schemas():
    """The versions of each operator of the default domain, or that has a converter."""
    found = defaultdict(list)
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: s.since_version):
        name = f"{schema.domain}.{schema.name}".lstrip(".")
        if not schema.domain or name in first_opsets():
            found[name].append(schema)
    return dict(sorted(found.items()))


def signature(schema):
    attributes = [
        (name, given.type.name, given.required, given.default_value.SerializeToString())
        for name, given in sorted(schema.attributes.items())
    ]
    ports = [(p.name, p.option.name, sorted(p.types)) for p in (*schema.inputs, *schema.outputs)]
    return attributes, ports


def current_lines():
    for name, versions in schemas().items():
        digest = hashlib.sha256(repr(list(map(signature, versions))).encode()).hexdigest()[:8]
        yield " ".join([name, digest, *(str(schema.since_version) for schema in versions)])


def test_every_schema_was_checked():
    assert not set(current_lines()) - set(LIST.read_text().splitlines())


def test_every_schema_has_a_converter():
    lacking = {
        (name, schema.since_version)
        for name, versions in schemas().items()
        for schema in versions
        if name not in {*ON_TEXT, "ImageDecoder"}
        and first_opsets().get(name, 1000) > schema.since_version
    }
    assert lacking == {(name, 1) for name in ABANDONED}


def test_every_kernel_of_onnx_runtime_has_a_converter():
    lacking = {
        kernel.op_name
        for kernel in _pybind_state.get_all_opkernel_def()
        if (kernel.provider, kernel.domain) == ("CPUExecutionProvider", "")
        and first_opsets().get(kernel.op_name, 1000) > kernel.version_range[0]
    }
    assert lacking <= ON_TEXT


def test_the_newest_opset_is_the_last_that_is_accepted():
    newest = defs.onnx_opset_version()
    assert "nn.neg" in emit(build("float[2] x", "y = Neg(x)", opset=newest), "nn")
    message = refusal(build("float[2] x", "y = Neg(x)", opset=newest + 1))
    assert f"the newest supported one is {newest}" in message


def test_every_type_is_known():
    others = {"UNDEFINED", "COMPLEX64", "COMPLEX128"}
    names = [name.lower() for name in onnx.TensorProto.DataType.keys() if name not in others]  # noqa: SIM118
    inputs, outputs = (", ".join(f"{name}[2] x_{name}" for name in names),) * 2
    assert emit(build(inputs, "", outputs), "nn").count("%arg") == 2 * len(names)


if __name__ == "__main__":
    LIST.write_text(HEADER + "".join(f"{line}\n" for line in current_lines()))
