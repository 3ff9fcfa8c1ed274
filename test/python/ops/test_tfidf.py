"""TfIdfVectorizer, alone and in what skl2onnx writes for scikit-learn's vectorizers."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from harness import check, compiled, library, peer, refusal
from piping import arrays_like, emulate


def vectorizer(dtype, shape, **attributes):
    x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    node = helper.make_node("TfIdfVectorizer", ["x"], ["y"], "grams", **attributes)
    graph = helper.make_graph([node], "g", [x], [onnx.ValueInfoProto(name="y")])
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def as_tokens(numbers, dtype):
    if dtype is object:
        return np.array(["", "a", "é", "bc", "d", "e"], object)[numbers]
    return (np.asarray(numbers, dtype) - 1) * (np.iinfo(dtype).max // 4)


def vocabulary(rng, dtype, shortest=1, longest=3):
    """Half of the n-grams over five tokens, in random columns with gaps."""
    levels = [
        rng.permutation(list(itertools.product(range(5), repeat=n)))[: 5**n // 2] for n in (1, 2, 3)
    ]
    count = sum(map(len, levels))
    pool = as_tokens(np.concatenate([level.ravel() for level in levels]), dtype).tolist()
    return {
        "pool_strings" if dtype is object else "pool_int64s": pool,
        "ngram_counts": np.cumsum([0] + [level.size for level in levels[:-1]]).tolist(),
        "ngram_indexes": rng.permutation(count + 9)[:count].tolist(),
        "weights": (rng.integers(-8, 8, count) / 4).tolist(),
        "min_gram_length": shortest,
        "max_gram_length": longest,
        "max_skip_count": 0,
        "mode": "TF",
    }


@pytest.mark.parametrize(
    ("dtype", "mode", "lengths", "skips"),
    [
        (np.int64, "TF", (1, 3), 0),
        (np.int32, "TFIDF", (1, 2), 2),
        (np.int64, "IDF", (2, 3), 1),
        (object, "TFIDF", (3, 3), 100),
        (object, "IDF", (1, 1), 3),
    ],
)
def test_modes_lengths_and_skips(dtype, mode, lengths, skips):
    rng = np.random.default_rng(skips)
    given = vocabulary(rng, dtype, *lengths) | {"mode": mode, "max_skip_count": skips}
    model = vectorizer(dtype, ("n", "m"), **given)
    ours, theirs = compiled(model), peer(model)
    for shape in (7, 37), (1, 1), (3, 0), (2, 2):
        feed = {"x": as_tokens(rng.integers(6, size=shape), dtype)}
        np.testing.assert_array_equal(ours.run(None, feed), theirs.run(None, feed), strict=True)
    empty = ours.run(None, {"x": np.zeros((0, 4), dtype)})[0]
    assert empty.shape == (0, max(given["ngram_indexes"]) + 1)


@pytest.mark.parametrize("mode", ["IDF", "TFIDF"])
def test_one_row_without_weights_in_shared_columns(mode):
    rng = np.random.default_rng(1)
    given = vocabulary(rng, np.int64) | {"mode": mode, "weights": None}
    given["ngram_indexes"] = [column % 7 for column in given["ngram_indexes"]]
    x = as_tokens(rng.integers(6, size=50), np.int64)
    check(vectorizer(np.int64, x.shape, **given), {"x": x}, error=0)


def test_a_large_vocabulary_on_both_architectures():
    rng = np.random.default_rng(2)
    pairs = np.unique(rng.integers(600, size=(200_000, 2)), axis=0)
    given = vocabulary(rng, np.int64, 2, 2) | {"ngram_counts": [0, 0], "weights": None}
    given |= {"pool_int64s": pairs.ravel().tolist(), "ngram_indexes": range(len(pairs))}
    model, feed = vectorizer(np.int64, ("n", "m"), **given), {"x": rng.integers(600, size=(3, 999))}
    expected = peer(model).run(None, feed)
    np.testing.assert_array_equal(compiled(model).run(None, feed), expected)
    done = emulate(library(model, "--target", "aarch64-linux-gnu"), feed)
    np.testing.assert_array_equal(arrays_like(expected, done), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mode": None}, "attribute 'mode' is missing"),
        ({"max_skip_count": -1}, "max_skip_count is -1"),
        ({"min_gram_length": 3}, "must be positive and in order"),
        ({"ngram_counts": None}, "'ngram_counts' is missing or empty"),
        ({"ngram_counts": [0, 1]}, "the 2-grams from 1 to 4, which is no whole number"),
        ({"ngram_counts": [0, 6]}, "the 1-grams from 0 to 6"),
        ({"ngram_indexes": [0, 1]}, "ngram_indexes has 2 entries, but the pool has 3 n-grams"),
        ({"ngram_indexes": [0, -1, 2]}, "ngram_indexes has -1"),
        ({"weights": [1.0]}, "there are 1 weights, but 3 ngram_indexes"),
        ({"pool_int64s": [5, 5, 5, 6]}, "n-grams 0 and 1 of the pool are the same"),
        ({"dtype": object}, "an input of strings needs pool_strings"),
        ({"dtype": np.float32}, "must have strings, i32 or i64"),
        ({"shape": (1, 2, 3)}, "must have 1 or 2 axes"),
    ],
)
def test_refusals(changes, message):
    given = {"dtype": np.int64, "shape": (3,), "mode": "TF", "max_skip_count": 0}
    given |= {"min_gram_length": 1, "max_gram_length": 2, "pool_int64s": [5, 6, 5, 6]}
    given |= {"ngram_counts": [0, 2], "ngram_indexes": [0, 1, 2]}
    assert message in refusal(vectorizer(**given | changes))


ENGLISH = [
    "The quick brown fox jumps over the lazy dog.",
    "THE DOG barks; the fox runs, and runs, and runs!",
    "",
    "Is this the first document of 2024?",
]
FOREIGN = ["Größe und Übermaß", "Привет МИР привет", "日本語 の 文章", "", "ÉTÉ été über Ⱥ"]


@pytest.mark.filterwarnings("ignore:The conversion of CountVectorizer")
@pytest.mark.parametrize(
    ("estimator", "options", "documents"),
    [
        (CountVectorizer(), {}, ENGLISH),
        (CountVectorizer(stop_words="english", binary=True), {}, ENGLISH),
        (CountVectorizer(token_pattern=r"\b[A-Za-z]{3,}\b", lowercase=False), {}, ENGLISH),
        (CountVectorizer(analyzer="char", ngram_range=(1, 3)), {}, FOREIGN),
        (CountVectorizer(ngram_range=(2, 2)), {"separators": [" ", "[.,;!?]"]}, ENGLISH),
        (TfidfVectorizer(ngram_range=(1, 2), norm=None), {"keep_empty_string": True}, ENGLISH),
        (TfidfVectorizer(norm=None), {"tokenexp": r"[\pL\pN_]{2,}"}, FOREIGN),
    ],
)
def test_scikit_learns_vectorizers(estimator, options, documents):
    types = [("x", StringTensorType([None, 1]))]
    model = to_onnx(estimator.fit(documents), initial_types=types, options=options)
    session, documents = compiled(model), [*documents, "unseen words: the fox"]
    for count in len(documents), 1, 0:
        [y] = session.run(None, {"x": np.array(documents, object)[:count, None]})
        np.testing.assert_allclose(y, estimator.transform(documents).toarray()[:count], rtol=1e-6)
