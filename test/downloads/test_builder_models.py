"""Decoders as onnxruntime-genai's builder writes them, on a prompt and on steps after it."""

import builder_models
import numpy as np
import onnx
import pytest
from huggingface_hub import cached_assets_path

from harness import assert_same, load, open_peer, save

BUILDER = "onnxruntime-genai==0.18.0", "transformers==5.10.4", "onnx_ir", "torch==2.8.0"
TEXT = np.random.default_rng(0).integers(0, builder_models.WORDS, (3, 20))
PROMPT = 13
"""It passes the sliding windows, and the later steps the start of a long rotation."""

# ONNX Runtime's CPU cannot run these, so it runs the same weights in another form.
TWINS = {
    "llama-sm80": "llama-cuda",
    "llama-sm90": "llama-cuda",
    "qwen3-webgpu": "qwen3-unfused",
    "gpt_oss-cuda": "gpt_oss-raw",
    "gpt_oss-mxfp4": "gpt_oss-fp16",
    "qwen3_5-window": "qwen3_5-fp32",
}


@pytest.fixture(scope="module")
def models(environment_with):
    """The folder of all models. It is kept, as the builder's environment is."""
    folder = cached_assets_path("onnx-compile", "-".join(BUILDER[:2]), "models")
    if not all((folder / name / "genai_config.json").exists() for name in builder_models.MODELS):
        environment = environment_with(folder.with_name("builder"), *BUILDER)
        environment.run("python", builder_models.__file__, folder)
    return folder


class Decoder:
    """Feeds each call's presents to the next."""

    def __init__(self, session, batch):
        self.session, self.inputs = session, {value.name: value for value in session.get_inputs()}
        sizes = {"batch_size": batch, "past_sequence_length": 0}
        sizes["past_sliding_length"] = builder_models.WINDOW + 2
        sizes["kv_cache_dim"] = builder_models.SIZES["head_dim"]
        self.state = {
            name: np.zeros([sizes.get(size, size) for size in value.shape], element_type(value))
            for name, value in self.inputs.items()
            if name.startswith("past")
        }

    def run(self, tokens, mask):
        feed = {"input_ids": tokens, "attention_mask": mask}
        if "position_ids" in self.inputs:
            positions = mask.cumsum(1)[:, -tokens.shape[1] :] - 1
            is_spatial = len(self.inputs["position_ids"].shape) == 3
            feed["position_ids"] = np.stack([positions] * 3) if is_spatial else positions
        names = [
            name.replace("past_key_values", "past").replace("past", "present")
            for name in self.state
        ]
        logits, *state = self.session.run(["logits", *names], feed | self.state)
        self.state = dict(zip(self.state, state, strict=True))
        return logits


def element_type(value):
    name = value.type.removeprefix("tensor(").removesuffix(")")
    return onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, name.upper()))


def allowed_error(name):
    """As a share of a token's largest logit."""
    _, precision, provider, options = builder_models.MODELS[name]
    if "bytes" in name:  # The engines round their activations in different blocks.
        return 0.1
    if "cache" in options:  # A value beside a tie may get the next code.
        return 1e-2
    return 1e-4 if provider == "cpu" else 2e-2


def generate(session, lengths):
    """The logits of the text, of which the prompt has padding after these lengths."""
    decoder, first, logits = Decoder(session, len(lengths)), 0, []
    mask = np.int64(np.arange(PROMPT) < np.c_[lengths])
    for end in range(PROMPT, TEXT.shape[1] + 1):
        logits.append(decoder.run(TEXT[: len(lengths), first:end], mask))
        mask, first = np.pad(mask, [(0, 0), (0, 1)], constant_values=1), end
    return np.concatenate(logits, 1)


def runnable(folder):
    """ONNX Runtime's CPU lacks the activation of Gemma 4's experts, so both engines get another."""
    model = onnx.load(folder / "model.onnx")
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.s == b"geglu":
                attribute.s = b"swiglu"
    return save(model)


@pytest.mark.parametrize("name", builder_models.MODELS)
def test_a_prompt_and_steps(models, name):
    session = load(runnable(models / name))
    reference = open_peer(runnable(models / TWINS.get(name, name)))
    # ONNX Runtime takes no padded prompt for a sliding cache.
    slides = any("past_sliding_length" in value.shape for value in reference.get_inputs())
    for lengths in [PROMPT], [PROMPT] * 3 if slides else [PROMPT, 4, 9]:
        got, wanted = generate(session, lengths), generate(reference, lengths)
        assert_same([got], [wanted], allowed_error(name), [np.abs(wanted).max(-1, keepdims=True)])
