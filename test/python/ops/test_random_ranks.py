"""Random programs in which nearly every step may change a rank, beside ONNX Runtime.

`ONNX_COMPILE_RANK_SEEDS=500` tries more of them.
"""

import os

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

from harness import build, compiled, ints, peer, random

SEEDS = int(os.environ.get("ONNX_COMPILE_RANK_SEEDS", "12"))

# Each computes R from the earlier values A and B. Names that start with R are its own.
STEPS = [
    "R = Squeeze(A)",
    "R = Squeeze(A)",
    "R = Unsqueeze(A, zero)",
    "R = Unsqueeze(A, last)",
    "R = Sin(A)",
    "R = Add(A, B)",
    "R = Transpose(A)",
    "R = Reshape(A, last)",
    "R = Softmax<axis = 0>(A)",
    "R = ReduceSum<keepdims = 0>(A, last)",
    "R = Concat<axis = 0>(A, A)",
    "R = Concat<axis = -1>(A, B, A)",
    "R = Max(A, B, A)",
    "Rs = Shape(B) R = Expand(A, Rs)",
    "Rs = Shape(A) Rn = Size(Rs) Rf = Cast<to = 1>(Rn) R = Add(B, Rf)",
    "Rn = Shape<end = 1>(A) Rc = Equal(Rn, one) R = If<"
    "then_branch = t () => (float[] Ra) { Ra = Squeeze(A, zero) },"
    "else_branch = e () => (float[] Rb) { Rb = Identity(A) }>(Rc)",
    "R = If<then_branch = t () => (float[] Ra) { Ra = Neg(A) },"
    "else_branch = e () => (float[] Rb) { Rb = Squeeze(B) }>(flag)",
    "R = Loop<body = b (int64 Ri, bool Rg, float[] Rv) => (bool Rm, float[] Rn) "
    "{ Rm = Identity(Rg) Rt = Add(Rv, B) Rn = Squeeze(Rt) }>(steps, , A)",
    "Rq = SequenceConstruct(A, B) Ri = Cast<to = 7>(flag) R = SequenceAt(Rq, Ri)",
]


def program(rng):
    values, body = ["x", "z"], ""
    for number in range(rng.integers(3, 8)):
        names = {"A": rng.choice(values[-2:]), "B": rng.choice(values), "R": f"v{number}"}
        words = (
            rng.choice(STEPS).replace("(", " ( ").replace(",", " , ").replace(")", " ) ").split()
        )
        own = [names[w[0]] + w[1:] if w[0] in names and len(w) <= 2 else w for w in words]
        body += " ".join(own) + "\n"
        values.append(names["R"])
    inputs = "float[a,1,b] x, float[b] z, bool flag, int64 steps"
    outputs = ", ".join(f"float[] {name}" for name in values[-2:])
    return build(inputs, body, outputs, zero=ints(0), one=ints(1), last=ints(-1))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_call_that_the_peer_can_make_gives_its_results(seed):
    rng = np.random.default_rng(seed)
    calls = []
    while not calls:
        model = program(rng)
        for a, b, flag, steps in np.ndindex(2, 2, 2, 3):
            feed = {
                "x": random(1 + a, 1, 1 + 2 * b),
                "z": random(1 + 2 * b),
                "flag": np.array(bool(flag)),
                "steps": np.array(steps),
            }
            try:
                calls.append((feed, peer(model).run(None, feed)))
            except (Fail, InvalidArgument, RuntimeException):
                continue
    session = compiled(model)
    for feed, wanted in calls:
        for got, want in zip(session.run(None, feed), wanted, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, strict=True)
