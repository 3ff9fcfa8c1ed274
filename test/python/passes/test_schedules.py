"""IR whose schedules or plan a user has edited gives the right values, or a clear refusal."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import assert_same, build, compiled, ints, load, random, save, tool

SCHEDULE = re.compile(r"#nn\.schedule<(\w+), [^>]*>")
SIZES = {
    "loops": {"grain": [16, 48, 4096]},
    "transposition": {"block": [16, 48]},
    "rows": {"grain": [1, 100]},
    "tiles": {
        "rows": [1, 2, 5, 7],
        "vectors": [1, 3],
        "depth": [0, 1, 8, 50],
        "block": [1, 5],
        "grain": [1, 3],
    },
    "blocks": {"rows": [1, 5, 16], "depth": [0, 1, 64], "block": [1, 7], "grain": [1, 2, 5]},
    "narrow": {"rows": [1, 3], "grain": [1, 2]},
    "sparse": {"vectors": [1, 3, 16], "depth": [0, 1, 8, 50], "block": [1, 5], "grain": [1, 3]},
    "stencil": {"rows": [1, 3, 11], "block": [0, 2, 5], "grain": [1, 500]},
    "winograd": {"rows": [1, 5], "vectors": [1, 3], "depth": [0, 8, 7], "block": [1, 3]},
    "attention": {"rows": [1, 5], "vectors": [1, 3]},
    "scan": {"grain": [16, 32]},
    "scatter": {"grain": [1]},
    "append": {"grain": [1, 100]},
    "sort": {},
}
ALTERNATIVES = [{"tiles", "narrow", "stencil", "loops"}, {"rows", "loops"}]
BYTES = {"w": random(40, 37, dtype=np.int8)}
MODELS = {
    "matmul": ((23, 48), "p = MatMul(x, w) y = Relu(p)", {"w": random(48, 37)}),
    "sparse": (
        (23, 48),
        "h = MatMul(x, v) r = Relu(h) y = MatMul(r, w)",
        {"v": random(48, 144), "w": random(144, 100)},
    ),
    "narrow": ((23, 48), "y = MatMul(x, w)", {"w": random(48, 3)}),
    "bytes": ((23, 40), "q, s, z = DynamicQuantizeLinear(x) y = MatMulInteger(q, w, z)", BYTES),
    "blocks": (
        (70, 96),
        "y = com.microsoft.MatMulNBits<K = 96, N = 70, block_size = 32>(x, w, s)",
        {"w": random(70, 3, 16, dtype=np.uint8), "s": random(70, 3, scale=0.01)},
    ),
    "cache": (
        (1, 3, 96),
        """y, k, v = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>
            (x, "", "", past, past, last, total)""",
        {"past": random(1, 1, 1100, 24), "last": np.int32([1090]), "total": np.int32(1091)},
    ),
    "conv": ((2, 6, 9, 11), "y = Conv<pads = [1,0,1,2]>(x, w)", {"w": random(20, 6, 3, 2)}),
    "depthwise": (
        (2, 20, 9, 11),
        "c = Conv<group = 20, pads = [1,1,1,1]>(x, w) y = MaxPool<kernel_shape = [2,2]>(c)",
        {"w": random(20, 1, 3, 3)},
    ),
    "winograd": ((2, 32, 19, 14), "y = Conv(x, w)", {"w": random(40, 32, 3, 3)}),
    "attention": (
        (2, 21, 18),
        "k = Transpose<perm = [0,2,1]>(x) s = MatMul(x, k) p = Softmax(s) y = MatMul(p, x)",
        {},
    ),
    "rows": (
        (9, 37),
        "s = Softmax(x) c = CumSum(s, zero) m = ReduceMax(c, one) t, i = TopK(m, one) "
        "y = Add(c, t)",
        {"zero": np.int64(0), "one": ints(1)},
    ),
}


def saved(model, stage):
    tool("onnx-compile", save(model), f"--emit={stage}", "-o", "saved.mlir")
    return Path("saved.mlir").read_text()


def compile_text(text):
    Path("edited.mlir").write_text(text)
    command = ["onnx-compile", "edited.mlir", "-o", "edited.so"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def edit(schedule, rng):
    emitter = schedule[1]
    if rng.random() < 0.25:
        emitter = rng.choice(sorted(next((a for a in ALTERNATIVES if emitter in a), [emitter])))
    sizes = {"lanes": [1, 2, 4, 8, 16]} | SIZES[emitter]
    return (
        f"#nn.schedule<{emitter}, {', '.join(f'{k} = {rng.choice(v)}' for k, v in sizes.items())}>"
    )


@pytest.mark.parametrize("is_static", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_any_schedule_is_right_or_refused(name, is_static):
    shape, body, weights = MODELS[name]
    sizes = [shape[0] if is_static else "n", *shape[1:]]
    model = build(f"float[{','.join(map(str, sizes))}] x", body, **weights)
    feed, rng = {"x": random(*shape)}, np.random.default_rng([len(name), is_static])
    text, expected, accepted = saved(model, "scheduled"), compiled(model, "-O0").run(None, feed), 0
    for _ in range(40):
        done = compile_text(SCHEDULE.sub(lambda schedule: edit(schedule, rng), text))
        if done.returncode != 0:
            assert done.returncode == 1 and re.search(
                "error: .*(emitter|whole vectors|one lane)", done.stderr
            )
            continue
        assert_same(load("edited.so").run(None, feed), expected, 1e-4)
        if (accepted := accepted + 1) == 5:
            return
    pytest.fail("most schedules were refused")


def two_layers():
    body = "a = MatMul(x, w) b = MatMul(a, w) c = MatMul(b, w) y = Add(c, a)"
    return build("float[n,32] x", body, w=random(32, 32))


def test_an_edited_tile_is_kept_and_a_deleted_schedule_is_chosen_again():
    text = saved(two_layers(), "scheduled")
    edited = "#nn.schedule<tiles, lanes = 4, rows = 3, vectors = 1, block = 2, grain = 1>"
    text = re.sub(r" \{schedule = [^}]*}", "", SCHEDULE.sub(edited, text, count=2), count=1)
    Path("edited.mlir").write_text(text)
    again = tool("onnx-compile", "edited.mlir", "--emit=scheduled")
    assert [found[0] == edited for found in SCHEDULE.finditer(again)] == [False, True, False]
    assert "ms" in tool("onnx-run", "edited.mlir", "--bench", "--bench-time=0.01")


def test_an_edited_plan_is_kept_or_refused():
    text = saved(two_layers(), "planned")
    Path("edited.mlir").write_text(text.replace("slot 1", "slot 7"))
    assert "slot 7" in tool("onnx-compile", "edited.mlir", "--emit=scheduled")
    assert "overwrites slot 0 while" in compile_text(text.replace("slot 1", "slot 0")).stderr
    assert "has no place in memory" in compile_text(text.replace(" slot 1", "")).stderr


def test_optimized_ir_is_not_optimized_again():
    saved(two_layers(), "optimized")
    passes = tool("onnx-compile", "saved.mlir", "-o", "m.so", "--mlir-timing")
    assert "Fuse" in passes and "PackWeights" not in passes
    message = tool("onnx-compile", "saved.mlir", "--emit=nn", status=1)
    assert "already past that stage" in message
