"""The emitter of `nn.append`, beside the op's definition."""

from pathlib import Path

import numpy as np
import pytest

from harness import assert_same, ints, load, random, tool
from onnx_compile import OrtValue


def tensor_type(shape):
    names = ", ".join(size for size in shape if isinstance(size, str))
    sizes = "".join(f"{'?' if isinstance(size, str) else size}x" for size in shape)
    return f"tensor<{sizes}f32, #nn.dims<{names}>>"


def compile_append(shape, *flags):
    """`shape` has "rows" and "batch". The result has the rows of the cache, and `extra` more."""
    cache, fresh, result = (
        tensor_type([rows if size == "rows" else size for size in shape])
        for rows in ("rows", "count", "rows + extra")
    )
    each = "tensor<?xi64, #nn.dims<batch>>"
    Path("append.mlir").write_text(f"""
      func.func @main(%cache: {cache}, %fresh: {fresh}, %starts: {each}, %drops: {each},
                      %extra: tensor<?xi64, #nn.dims<extra>>) -> {result} {{
        %0 = nn.append %cache, %fresh at %starts dropping %drops axis = {shape.index("rows")}
            {{sample_axis = {shape.index("batch")}}}
            : ({cache}, {fresh}, {each}, {each}) -> {result}
        return %0 : {result}
      }}""")
    tool("onnx-compile", "append.mlir", "-o", "append.so", *flags)
    return load("append.so", threads=2)


@pytest.mark.parametrize(
    "shape", [["batch", 2, "rows", 21], ["rows", "batch", 3], ["batch", "rows"]]
)
def test_starts_and_drops(shape):
    plain, tuned = compile_append(shape, "-O0"), compile_append(shape)
    starts = ints(0, 3, 290, 300, 310, 300, 200, 5, 2**62, 1)
    drops = ints(0, 0, 0, 7, 30, 1, 205, 400, 2**62 - 2, 2**62)

    def tensor(rows):
        return random(*[{"rows": rows, "batch": len(starts)}.get(size, size) for size in shape])

    def by_sample(x):
        return np.moveaxis(x, [shape.index("batch"), shape.index("rows")], [0, 1])

    for rows, count, extra in (0, 4, 6), (300, 0, 0), (300, 20, 9), (300, 7, 0):
        inputs = [tensor(rows), tensor(count), starts, drops, np.zeros(extra, np.int64)]
        feed = {f"input{number}": value for number, value in enumerate(inputs)}
        [expected] = plain.run(None, feed)
        assert_same(tuned.run(None, feed), [expected])

    binding = tuned.io_binding()
    for name, value in feed.items():
        binding.bind_cpu_input(name, value)
    binding.bind_ortvalue_output("output0", OrtValue.ortvalue_from_numpy(inputs[0]))
    tuned.run_with_iobinding(binding)
    ends = np.maximum(starts - drops + count, 0)
    for got, wanted, end in zip(by_sample(inputs[0]), by_sample(expected), ends, strict=True):
        assert (got[:end] == wanted[:end]).all()
