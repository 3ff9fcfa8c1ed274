"""Which nodes the provider takes. Each case's results are compared with ONNX Runtime's own."""

import numpy as np
import onnx

from harness import assert_same, build, ints, peer, random
from plugin import OURS, lacking, layers, open_session, place, read_placement

ROWS = [{"x": random(rows, 24)} for rows in (3, 0, 1, 70)]
X = {"x": random(5, 8)}


def place_all(body, outputs="float[n, 8] y", feeds=(X,), inputs="float[n, 8] x", **weights):
    """With partitions of any size. `Other` is an operator that the compiler lacks."""
    body = body.replace("Other(", "com.microsoft.SampleOp(")
    return place(build(inputs, body, outputs, **weights), *feeds, min_nodes=1)


def test_a_whole_model():
    assert place(layers(), *ROWS) == [OURS]


def test_an_operator_that_we_lack():
    assert place(lacking(), *ROWS) == [OURS, "SampleOp", OURS]


def test_a_path_around_such_an_operator_makes_no_cycle():
    body = "a = Tanh(x) b = Other(a) c = Sin(a) d = Add(b, c) y = Mul(d, a)"
    assert place_all(body) == [OURS, "SampleOp", OURS]


def test_such_an_operator_at_the_start_splits_nothing():
    assert place_all("a = Tanh(x) b = Other(x) y = Add(a, b)") == ["SampleOp", OURS]


def test_a_small_partition_is_left_unless_it_is_the_graph():
    model = build("float[n, 8] x", "a = Tanh(x) y = com.microsoft.SampleOp(a)", "float[n, 8] y")
    assert place(model, X) == ["Tanh", "SampleOp"]
    assert place(build("float[n, 8] x", "y = Tanh(x)", "float[n, 8] y"), X) == [OURS]


def test_weights_are_prepared_beside_their_reader():
    body = "w = DequantizeLinear(q, s) a = Other(x) b = Other(a) y = MatMul(b, w)"
    weights = {"q": random(8, 8, dtype=np.int8), "s": 0.01}
    assert place_all(body, **weights) == ["SampleOp", "SampleOp", OURS]
    body = "w = DequantizeLinear(q, s) v = Other(w) y = MatMul(x, v)"
    assert place_all(body, **weights) == ["DequantizeLinear", "SampleOp", OURS]


def test_nodes_that_the_compiler_refuses():
    body = """a = Tanh(x) b = ConvTranspose<strides = [70000]>(a, w) c = Sin(b)
              d = ReduceSum(c, last) e = ConvTranspose<strides = [80000]>(d, w) y = Cos(e)"""
    model = build("float[n, 2, 1] x", body, "float[n, 2, 3] y", w=random(2, 2, 3), last=ints(2))
    for _ in "compiled", "recalled":
        placement = place(model, {"x": random(3, 2, 1)}, min_nodes=1)
        assert placement == [OURS, "ConvTranspose", OURS, "ConvTranspose", OURS]


def test_an_input_of_unknown_rank():
    body = "a = Tanh(x) b = Reshape(a, shape) y = Sin(b)"
    feeds = [{"x": random(16)}, {"x": random(2, 2, 2)}]
    placement = place_all(body, feeds=feeds, inputs="float[] x", shape=ints(-1, 8))
    assert placement == ["Tanh", "Reshape", OURS]


def test_outputs_whose_shapes_depend_on_data():
    body = "a = Relu(x) places = NonZero(a) y = Squeeze(a)"
    feeds = [X, {"x": random(1, 8)}, {"x": -np.ones((2, 8), np.float32)}]
    assert place_all(body, "float[] y, int64[2, ?] places", feeds) == [OURS]


def test_strings_are_left():
    body = "a = Floor(x) b = Cast<to = 8>(a) c = Cast<to = 1>(b) y = Sin(c)"
    assert place_all(body) == [OURS, "Cast", "Cast", OURS]


def test_a_sequence_stays_on_one_side():
    body = "a = Sin(x) s = SequenceConstruct(a, x) y = SequenceAt(s, zero)"
    assert place_all(body, zero=np.int64(0)) == [OURS]
    model = build("float[n, 8] x", body, "float[n, 8] y, seq(float[n, 8]) s", zero=np.int64(0))
    session = open_session(model, min_nodes=1)
    assert_same(session.run(["s"], X)[0], [np.sin(X["x"]), X["x"]], 1e-6)
    assert read_placement(session.end_profiling()) == [OURS, "SequenceConstruct", "SequenceAt"]


def test_a_seed_keeps_its_draws():
    body = "r = RandomUniformLike<seed = 3.0>(x) y = Add(x, r)"
    assert place_all(body) == ["RandomUniformLike", OURS]


def branching(then, otherwise="s = MatMul(x, w)"):
    body = f"""y = If(c)<then_branch = t() => (float[n, 8] r) {{ {then} }},
                         else_branch = e() => (float[n, 8] s) {{ {otherwise} }}>"""
    feeds = [X | {"c": np.array(choice)} for choice in (True, False)]
    return place_all(body, feeds=feeds, inputs="float[n, 8] x, bool c", w=random(8, 8))


def test_an_if_is_taken_with_what_it_captures():
    assert branching("r = Tanh(x)") == [OURS]


def test_large_branches_are_divided_by_themselves():
    def chain(name):
        steps = " ".join(f"{name}{i + 1} = Sin({name}{i})" for i in range(40))
        return f"{name}0 = MatMul(x, w) {steps}"

    placement = branching(f"{chain('a')} r = Other(a40)", f"{chain('b')} s = Cos(b40)")
    assert placement == [OURS, "SampleOp", "If", OURS]


def test_a_loop():
    body = """start = Tanh(x)
      y = Loop(count, "", start)<
        body = step(int64 i, bool go, float[n, 8] s) => (bool on, float[n, 8] t) {
          on = Identity(go) k = Constant<value_float = 0.5>()
          p = MatMul(s, w) q = Mul(p, k) t = Add(q, x)
      }>"""
    assert place_all(body, count=np.int64(3), w=random(8, 8, scale=0.3)) == [OURS]


def test_a_model_with_functions():
    body = "a = Tanh(x) b = local.Twice(a) y = Sin(b)"
    model = build("float[n, 8] x", body, "float[n, 8] y")
    model.opset_import.add(domain="local", version=1)
    text = '<domain: "local", opset_import: ["" : 18]> Twice (p) => (q) { q = Add(p, p) }'
    model.functions.append(onnx.parser.parse_function(text))
    assert place(model, X, min_nodes=1) == [OURS]


def test_an_initializer_that_a_call_can_replace():
    feeds = [X, X | {"k": random(8, scale=3)}]
    inputs = "float[n, 8] x, float[8] k"
    assert place_all("y = Mul(x, k)", feeds=feeds, inputs=inputs, k=random(8)) == [OURS]


def test_external_data():
    model = build("float[n, 8] x", "y = MatMul(x, w)", "float[n, 99] y", w=random(8, 99))
    expected = peer(model).run(None, X)
    onnx.save(model, "m.onnx", save_as_external_data=True, location="data")
    session = open_session("m.onnx")
    assert_same(session.run(None, X), expected, 1e-5)
    assert read_placement(session.end_profiling()) == [OURS]


def test_attributes_of_each_kind():
    body = """a = LeakyRelu<alpha = 0.3>(x) b = Transpose<perm = [1, 0]>(a)
      c = Einsum<equation = "ij->ji">(b) d = Softmax<axis = -2>(c) s = Shape(d)
      e = ConstantOfShape<value = float[1] {2.5}>(s) f = Mul(d, e) g = Unsqueeze(f, one)
      y = RNN<hidden_size = 8, activations = ["LeakyRelu"], activation_alpha = [0.4]>(g, w, w)"""
    weights = {"w": random(1, 8, 8, scale=0.3), "one": ints(1)}
    assert place_all(body, "float[n, 1, 1, 8] y", **weights) == [OURS]
