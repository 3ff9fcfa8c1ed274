"""RNN, GRU and LSTM."""

import numpy as np
import pytest

import onnx_compile
from harness import build, check, compiled, random


@pytest.mark.parametrize(
    ("operator", "gates", "attributes"),
    [
        ("RNN", 1, 'activations = ["LeakyRelu", "Relu"], activation_alpha = [0.3]'),
        ("GRU", 3, "linear_before_reset = 0"),
        ("GRU", 3, "linear_before_reset = 1, clip = 0.8"),
        ("LSTM", 4, "clip = 0.9"),
        ("LSTM", 4, "input_forget = 1"),
    ],
)
def test_both_directions_with_samples_of_different_lengths(operator, gates, attributes):
    weights = {
        "w": random(2, gates * 20, 7, scale=0.4),
        "r": random(2, gates * 20, 20, scale=0.2),
        "b": random(2, gates * 40),
    }
    attributes += ', hidden_size = 20, direction = "bidirectional"'
    body = f"y, h = {operator}<{attributes}>(x, w, r, b, lengths, start)"
    model = build("float[t,n,7] x, int32[n] lengths, float[2,n,20] start", body, "y, h", **weights)
    check(
        model,
        {"x": random(6, 3, 7), "lengths": np.int32([6, 1, 4]), "start": random(2, 3, 20)},
        {"x": random(2, 2, 7), "lengths": np.int32([0, 2]), "start": random(2, 2, 20)},
        {"x": random(1, 1, 7), "lengths": np.int32([1]), "start": random(2, 1, 20)},
    )


def test_a_length_beyond_the_sequence_is_an_error():
    body = 'y = RNN<hidden_size = 2>(x, w, r, "", lengths)'
    model = build("float[t,1,3] x, int32[1] lengths", body, w=random(1, 2, 3), r=random(1, 2, 2))
    with pytest.raises(onnx_compile.Error, match="has the value 5, which is not from 0 to 4"):
        compiled(model).run(None, {"x": random(4, 1, 3), "lengths": np.int32([5])})
