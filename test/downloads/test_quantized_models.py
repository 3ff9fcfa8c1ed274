"""Published models that ONNX Runtime's quantizers wrote."""

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

import trained
from harness import assert_same, load, open_peer, peer, save

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"
ROUNDING = {"DynamicQuantizeLinear", "DynamicQuantizeLSTM", "Round", "STFT"}
"""Operators whose results can jump at an input's last bit. For STFT it is their phase."""
SPECTRUM = "/decoder/decoder/generator/Concat_3_output_0"
"""Magnitudes and then phases. A phase alone is noise where its magnitude is about 0."""


def utterance():
    rng = np.random.default_rng(0)
    return {
        "input_ids": np.pad(rng.integers(40, 160, (1, 12)), [(0, 0), (1, 1)]),
        "style": rng.normal(0, 0.2, (1, 256)).astype(np.float32),
        "speed": np.float32([1]),
    }


def test_kokoro_speaks_as_long_and_as_loud_as_on_the_peer():
    """The peer's own samples change altogether when the style changes by 1e-5."""
    path = hf_hub_download(*KOKORO)
    [ours], [theirs] = (open_(path).run(None, utterance()) for open_ in (load, open_peer))
    assert ours.size == pytest.approx(theirs.size, rel=0.1)
    assert ours.std() == pytest.approx(theirs.std(), rel=0.25)


def test_kokoro_matches_the_peer_from_each_rounding_to_the_next():
    """Each value that is about to be rounded is compared, and then replaced by the peer's."""
    model = onnx.load(hf_hub_download(*KOKORO))
    graph, feed = model.graph, utterance()
    cuts = {node.input[0] for node in graph.node if node.op_type in ROUNDING}
    cuts &= {name for node in graph.node for name in node.output}
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(cuts))
    names = [value.name for value in graph.output]
    expected = dict(zip(names, peer(model).run(None, feed), strict=True))

    for node in graph.node:
        node.input[:] = [f"{name}/given" if name in cuts else name for name in node.input]
    for name in sorted(cuts):
        given, value = f"{name}/given", expected[name]
        graph.input.append(
            onnx.helper.make_tensor_value_info(given, onnx.TensorProto.FLOAT, value.shape)
        )
        feed[given] = value
    actual = dict(zip(names, load(save(model)).run(None, feed), strict=True))
    for results in actual, expected:
        magnitudes, phases = np.split(results[SPECTRUM], 2, axis=1)
        results[SPECTRUM] = magnitudes * [np.cos(phases), np.sin(phases)]
    terms = [np.abs(value).max() for value in expected.values()]
    assert_same(list(actual.values()), list(expected.values()), 1e-3, terms)


def test_minilm_with_bitsandbytes_weights():
    model = onnx.load(trained.download("minilm_f32"))
    MatMulBnb4Quantizer(model, MatMulBnb4Quantizer.NF4, block_size=64).process()
    assert any(node.op_type == "MatMulBnb4" for node in model.graph.node)
    path, feed = save(model), trained.feeds("minilm_f32", long=True)
    ours, theirs = (open_(path).run(None, feed) for open_ in (load, open_peer))
    assert_same(ours, theirs, 1e-4, [np.abs(y).max() for y in theirs])
