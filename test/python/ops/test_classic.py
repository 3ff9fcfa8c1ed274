"""The operators of `ai.onnx.ml` besides trees, one at a time."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import build, check, compiled, emit, ints, peer, random, refusal

TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


def node(op, inputs, outputs="y", *, opset=3, **attributes):
    """A model of one node, which reads all of `inputs`."""
    model = build(inputs, "", outputs)
    model.opset_import.add(domain="ai.onnx.ml", version=opset)
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            is_tensor = name.endswith("_tensor")
            attributes[name] = numpy_helper.from_array(value) if is_tensor else value.tolist()
    names = [given.name for given in model.graph.input]
    model.graph.node.append(
        onnx.helper.make_node(op, names, outputs.split(", "), domain="ai.onnx.ml", **attributes)
    )
    return model


def rows(features, dtype=np.float32):
    return [{"x": random(n, features, scale=2).astype(dtype)} for n in (0, 1, 37)]


def texts(*values):
    return np.array(values, object)


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(("name", "dtype"), [("float", "f4"), ("double", "f8"), ("int64", "i8")])
def test_scaler(name, dtype):
    model = node("Scaler", f"{name}[n, 5] x", offset=random(5), scale=random(5) + 3)
    check(model, *rows(5, dtype))


@pytest.mark.parametrize("norm", ["MAX", "L1", "L2"])
def test_normalizer(norm):
    corners = {"x": floats([0, 0, 0], [-1, -2, -4], [0, -1, -2])}
    check(node("Normalizer", "float[n, 3] x", norm=norm), corners, *rows(3))


def test_imputer():
    model = node(
        "Imputer", "float[n, f] x", imputed_value_floats=[1.0, 2.0], replaced_value_float=np.nan
    )
    check(model, {"x": floats([np.nan, 5], [0, np.nan])})
    with pytest.raises(Exception, match=r"shape \[1, 3\], but attribute '\w+' has 2 values"):
        compiled(model).run(None, {"x": random(1, 3)})
    large = 2**60 + 1
    model = node("Imputer", "int64[n] x", imputed_value_int64s=[7], replaced_value_int64=large)
    check(model, {"x": ints(large, large - 1, 0)})


def test_binarizer_compares_integers_with_a_fraction():
    model = node("Binarizer", "int32[n] x", threshold=-0.5)
    check(model, {"x": np.int32([-1, 0, 1])}, expected=lambda x: np.int32([0, 1, 1]), error=0)


def test_feature_vectorizer_cuts_and_fills():
    model = node("FeatureVectorizer", "int64[n, a] x, int64[n, 2, 2] z", inputdimensions=[3, 4])
    z = np.arange(8).reshape(2, 2, 2)
    check(model, *({"x": np.arange(2 * a).reshape(2, a), "z": z} for a in (1, 3, 5)))


def test_array_feature_extractor():
    model = node("ArrayFeatureExtractor", "float[5] x, int64[a, b] i")
    check(model, {"x": random(5), "i": ints([4, 0], [2, 2])})
    with pytest.raises(Exception, match="index 5 is out of range"):
        compiled(model).run(None, {"x": random(5), "i": ints([5])})


@pytest.mark.parametrize(
    ("body", "op"),
    [
        ("y = ai.onnx.ml.ArrayFeatureExtractor(x, run)", "nn.slice"),
        ("y = ai.onnx.ml.ArrayFeatureExtractor(x, labels)", "nn.gather"),
        ("i = ArgMax<axis = 1>(x) y = ai.onnx.ml.ArrayFeatureExtractor(labels, i)", "nn.gather"),
        ("v, i = TopK(x, k) y = Gather(labels, i)", "nn.gather"),
    ],
)
def test_indices_that_are_in_range_need_no_check(body, op):
    text = emit(build("float[n, 3] x", body, run=ints(1, 2), labels=ints(2, 0, 1), k=ints(2)), "nn")
    assert op in text
    assert "nn.check" not in text


def test_a_position_among_more_classes_than_labels_is_checked():
    body = "i = ArgMax<axis = 1>(x) y = ai.onnx.ml.ArrayFeatureExtractor(labels, i)"
    session = compiled(build("float[n, 3] x", body, labels=ints(5, 6)))
    with pytest.raises(Exception, match="index 2 is out of range"):
        session.run(None, {"x": floats([0, 1, 2])})


KEYS = {
    "dense": ints(3, -2, 7, 4),
    "extreme": ints(-(2**63), 2**63 - 1, 0),
    "one": ints(2**63 - 1),
    "many": np.unique(random(100_000, dtype=np.int64))[::-1],
    "short": np.int16([-32768, 5, 32767]),
    "floats": floats(np.nan, 0, -1.5, np.inf, -np.inf, 1e-45, 2),
    "doubles": np.array([np.nan, -0.0, 0.1, -1e300]),
}


@pytest.mark.parametrize("kind", KEYS)
def test_label_encoder(kind):
    keys = KEYS[kind]
    name = onnx.TensorProto.DataType.Name(numpy_helper.from_array(keys).data_type).lower()
    values = np.arange(len(keys), dtype=np.float64)
    model = node("LabelEncoder", f"{name}[n] x", opset=4, keys_tensor=keys, values_tensor=values)
    table = {str(key + 0): value for key, value in zip(keys.tolist(), values, strict=True)}
    check(
        model,
        {"x": np.concatenate([keys, keys + 1, keys - 1, -keys])},
        {"x": keys[:0]},
        expected=lambda x: np.array([table.get(str(key + 0), -0.0) for key in x.tolist()]),
        error=0,
    )
    assert "nn.check" not in emit(model, "nn")


@pytest.mark.parametrize(("opset", "wanted"), [(2, "a"), (4, "b")])
def test_a_repeated_key(opset, wanted):
    lists = {"keys_int64s": [1, 1], "values_strings": ["a", "b"]}
    session = compiled(node("LabelEncoder", "int64[n] x", opset=opset, **lists))
    assert session.run(None, {"x": ints(1, 2)})[0].tolist() == [wanted, "_Unused"]


@pytest.mark.parametrize(
    ("op", "lists"),
    [
        ("LabelEncoder", {"classes_strings": ["b", "", "ä"]}),
        ("CategoryMapper", {"cats_strings": ["b", "", "ä"], "cats_int64s": [2, 10**12, 0]}),
    ],
)
def test_strings_to_integers_and_back(op, lists):
    lists |= {"default_int64": 9, "default_string": "none", "opset": 1}
    check(node(op, "string[n] x", **lists), {"x": texts("ä", "none", "new", "", "b")}, error=0)
    check(node(op, "int64[n] x", **lists), {"x": ints(-1, 0, 1, 2, 3, 10**12)}, error=0)


def test_one_hot_encoder():
    model = node("OneHotEncoder", "float[n, 2] x", cats_int64s=[4, 0, -1, 10**10])
    check(model, {"x": floats([0.5, np.nan], [1e10, 4], [3, -1.5])}, *rows(2), error=0)
    model = node("OneHotEncoder", "string[n] x", cats_strings=["a", "b"], zeros=0)
    check(model, {"x": texts("b", "a", "b")}, {"x": texts()}, error=0)
    with pytest.raises(Exception, match="element 1 of the input is none of the categories"):
        compiled(model).run(None, {"x": texts("a", "c", "b")})


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_linear_classifier(transform):
    weights = random(3, 5) * floats([1], [0], [1])
    attributes = {"intercepts": [0.5, 0.0, -1.0], "classlabels_ints": [9, -1, 4]}
    attributes |= {"coefficients": weights.ravel(), "post_transform": transform}
    # ONNX Runtime's logistic function is accurate only in its absolute error.
    terms = 1.0 if transform == "LOGISTIC" else 0.0
    check(node("LinearClassifier", "float[n, 5] x", "y, z", **attributes), *rows(5), terms=terms)


def test_one_score_for_two_classes():
    attributes = {"coefficients": [2.0], "intercepts": [0.0], "classlabels_ints": [7, 3]}
    feed = {"x": floats([-1], [0], [0.25])}
    check(node("LinearClassifier", "float[n, 1] x", "y, z", **attributes), feed)
    check(
        node("LinearClassifier", "float[n, 1] x", "y, z", post_transform="LOGISTIC", **attributes),
        feed,
        expected=lambda x: [ints(7, 7, 3), 1 / (1 + np.exp(x * floats(2, -2)))],
        error=0.0001,
    )


def test_probit():
    model = node("LinearRegressor", "float[n, 1] x", coefficients=[1.0], post_transform="PROBIT")
    check(model, {"x": floats(1e-4, 0.1, 0.3, 0.5, 0.75, 0.99)[:, None]}, error=1e-4)


def test_a_vector_is_one_row():
    model = node("LinearRegressor", "float[f] x", coefficients=random(6), targets=2)
    check(model, {"x": random(3)})
    with pytest.raises(Exception, match="the input has 4 features, but the model takes 3"):
        compiled(model).run(None, {"x": random(4)})


def machine(counts, kernel="RBF", **attributes):
    classes, vectors = len(counts), sum(counts)
    attributes = {
        "classlabels_ints": list(range(10, 10 + classes)),
        "vectors_per_class": counts,
        "support_vectors": random(vectors, 4).ravel(),
        "coefficients": random((classes - 1) * vectors),
        "rho": random(classes * (classes - 1) // 2, scale=0.1),
        "kernel_params": [0.2, 0.5, 3.0],
    } | attributes
    return node("SVMClassifier", "float[n, 4] x", "y, z", kernel_type=kernel, **attributes)


@pytest.mark.parametrize(
    ("counts", "kernel"),
    [([3, 4], "POLY"), ([3, 0, 2], "SIGMOID"), ([2] * 9, "RBF"), ([1, 2, 3, 4], "LINEAR")],
)
def test_support_vector_decisions(counts, kernel):
    check(machine(counts, kernel), *rows(4))


@pytest.mark.parametrize("classes", [2, 5])
def test_support_vector_probabilities(classes):
    pairs = classes * (classes - 1) // 2
    model = machine([3] * classes, prob_a=random(pairs) - 3, prob_b=random(pairs))
    check(model, *rows(4))


def test_distances_are_exact_far_from_the_origin():
    vectors = random(6, 2) + floats(1e6, -3e4)
    attributes = {"n_supports": 6, "support_vectors": vectors.ravel(), "rho": [0.5]}
    attributes |= {"coefficients": random(6), "kernel_params": [0.5, 0.0, 0.0]}
    model = node("SVMRegressor", "float[n, 2] x", kernel_type="RBF", **attributes)
    x = np.vstack([vectors + 0.25, floats(np.inf, 0)])
    wanted = peer(model).run(None, {"x": x})[0]
    np.testing.assert_allclose(compiled(model).run(None, {"x": x})[0], wanted, atol=1e-6)


def test_machines_without_support_vectors():
    plain = {"rho": [0.25], "kernel_params": [0.0] * 3}
    model = node("SVMRegressor", "float[n, 4] x", coefficients=random(4), one_class=1, **plain)
    check(model, *rows(4), error=0)
    plain |= {"coefficients": random(12), "classlabels_ints": [5, 6, 7]}
    check(node("SVMClassifier", "float[n, 4] x", "y, z", **plain), *rows(4))


def test_zip_map():
    model = node("ZipMap", "float[n, 2] x", classlabels_strings=["b", "a"])
    assert compiled(model).run(None, {"x": floats([1, 2])}) == [[{"b": 1, "a": 2}]]


@pytest.mark.parametrize(
    ("op", "kind", "attributes", "given"),
    [
        ("DictVectorizer", "string, float", {"string_vocabulary": [*"acba"]}, {"a": 1.5, "z": 2.0}),
        ("DictVectorizer", "int64, float", {"int64_vocabulary": [9, 10**9]}, {10**9: 2.0, 1: 3.0}),
        ("CastMap", "int64, float", {"cast_to": "TO_INT64"}, {5: 1.5, -1: 2.5, 3: 7.0}),
        ("CastMap", "int64, float", {"map_form": "SPARSE", "max_map": 4}, {2: 1.5, 4: 2.5}),
    ],
)
def test_maps_become_rows(op, kind, attributes, given):
    check(node(op, f"map({kind}) x", **attributes), {"x": given}, error=0)


@pytest.mark.parametrize("kind", ["string", "int32", "double"])
def test_murmur_hash(kind):
    x = texts("", "a", "äb", "four", "seven77") if kind == "string" else random(5, dtype=kind)
    body = """y = com.microsoft.MurmurHash3(x)
              z = com.microsoft.MurmurHash3<seed = 7, positive = 0>(x)"""
    check(build(f"{kind}[n] x", body, "y, z"), {"x": x}, error=0)


def matrix(op, **attributes):
    return node(op, "float[n, 2] x", **attributes)


def encoder(**attributes):
    return node("LabelEncoder", "int64[n] x", opset=4, **attributes)


REFUSALS = {
    "opset 6 of ai.onnx.ml, and the newest supported one is 5": matrix("Scaler", opset=6),
    "must be of integers or floats": node("Scaler", "string[n] x"),
    "must be a matrix or one row": node("Normalizer", "float[n, 2, 2] x"),
    "shape [n, 2], but attribute 'scale' has 3 values": matrix("Scaler", scale=random(3)),
    "exactly one of the attributes imputed_value_floats, imputed_value_int64s": matrix("Imputer"),
    "does not suit an input of type f32": matrix("Imputer", imputed_value_int64s=[1]),
    "1 inputs, but 2 inputdimensions": matrix("FeatureVectorizer", inputdimensions=[1, 1]),
    "inputdimensions has -1, which is no size": matrix("FeatureVectorizer", inputdimensions=[-1]),
    "a scalar, which has no features": node("ArrayFeatureExtractor", "float x, int64[1] i"),
    "2 keys, but 1 values": encoder(keys_int64s=[1, 2], values_int64s=[1]),
    "the keys have type string": encoder(keys_strings=["a"], values_int64s=[1]),
    "'keys_tensor' has type i1": encoder(keys_tensor=np.array([True]), values_int64s=[1]),
    "default_tensor must be one element of the values' type, i64": encoder(
        keys_int64s=[1], values_int64s=[1], default_tensor=floats(1)
    ),
    "3 values, which do not make 2 rows": matrix(
        "LinearRegressor", coefficients=random(3), targets=2
    ),
    "3 labels, but weights for 2 classes": matrix(
        "LinearClassifier", coefficients=random(4), intercepts=random(2), classlabels_ints=[1, 2, 3]
    ),
    "'rho' has 2 values, but must have 1": machine([1, 1], rho=random(2)),
    "'kernel_params' has 1 values, but must have 3": machine([1, 1], kernel_params=[1.0]),
    "vectors_per_class has -1, which is no count": machine([3, -1]),
    "3 labels and 2 vectors_per_class": machine([1, 1], classlabels_ints=[1, 2, 3]),
    "prob_a and prob_b, but no support vectors": machine(
        [1, 1], vectors_per_class=[0, 0], prob_a=[1.0]
    ),
    "axis 1 must have size 3": matrix("ZipMap", classlabels_int64s=[1, 2, 3]),
    "the keys are strings, but must be integers": node("CastMap", "map(string, float) x"),
    "numbers with 32 or 64 bits": build("int8[2] x", "y = com.microsoft.MurmurHash3(x)"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    assert message in refusal(REFUSALS[message])
