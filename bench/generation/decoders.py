"""The ways to run an ONNX decoder. Each imports its package only when it is used."""

import json
from abc import ABC, abstractmethod
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from generation import architecture
from generation.tasks import CAPACITY

Tokens = NDArray[np.int32]
Logits = NDArray[np.float32]
STATE_FLAGS = "--state", "present.*=past_key_values.*"
FILLING_TOKENS = 256
"""Few enough that an engine which computes what the causal mask hides loses little."""


class Decoder(ABC):
    """One sequence, whose cache is kept from call to call."""

    cache_element_size = 4
    """In bytes, as the engine keeps it."""

    @abstractmethod
    def append(self, tokens: Tokens, start: int) -> Logits:
        """Runs `tokens` after the `start` positions that the cache has."""

    @abstractmethod
    def rewind(self, length: int) -> None:
        """Forgets the later positions."""

    def fill(self, tokens: Tokens) -> None:
        """Puts `tokens` into an empty cache. This is not timed."""
        for start in range(0, len(tokens), FILLING_TOKENS):
            self.append(tokens[start : start + FILLING_TOKENS], start)


@cache
def _session(package: str, folder: Path, threads: int, *flags: str) -> Any:
    engine = import_module(package)
    options = engine.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if flags:
        options.compile_flags = list(flags)
    return engine.InferenceSession(folder / "model.onnx", options)


def _feeds(tokens: Tokens, start: int) -> dict[str, NDArray[Any]]:
    mask = np.ones((1, start + len(tokens)), np.int64)
    return {"input_ids": tokens.astype(np.int64)[None], "attention_mask": mask}


class PlainCalls(Decoder):
    """Each call's outputs are the next one's inputs."""

    def __init__(self, package: str, folder: Path, threads: int) -> None:
        sizes = architecture.read(folder)
        self.session, names = _session(package, folder, threads), sizes.cache_names()
        self.outputs = ["logits", *names.values()]
        self.cache = {name: np.zeros(sizes.cache_shape(0), np.float32) for name in names}

    def append(self, tokens: Tokens, start: int) -> Logits:
        logits, *present = self.session.run(self.outputs, _feeds(tokens, start) | self.cache)
        self.cache = dict(zip(self.cache, present, strict=True))
        return np.asarray(logits)

    def rewind(self, length: int) -> None:
        self.cache = {name: part[:, :, :length].copy() for name, part in self.cache.items()}


class BoundBuffers(Decoder):
    """One buffer is both past and present. The model must give only the last logits."""

    def __init__(self, package: str, folder: Path, threads: int) -> None:
        sizes, wrap = architecture.read(folder), import_module(package).OrtValue.ortvalue_from_numpy
        self.session = _session(package, folder, threads)
        self.binding = self.session.io_binding()
        self.logits = np.zeros((1, 1, sizes.vocabulary), np.float32)
        self.buffers = [wrap(self.logits)]
        self.binding.bind_ortvalue_output("logits", self.buffers[0])
        for past, present in sizes.cache_names().items():
            self.buffers.append(wrap(np.zeros(sizes.cache_shape(CAPACITY), np.float32)))
            self.binding.bind_ortvalue_input(past, self.buffers[-1])
            self.binding.bind_ortvalue_output(present, self.buffers[-1])

    def append(self, tokens: Tokens, start: int) -> Logits:
        feeds = _feeds(tokens, start)
        for name, value in feeds.items():
            self.binding.bind_cpu_input(name, value)
        self.session.run_with_iobinding(self.binding)
        return self.logits

    def rewind(self, length: int) -> None:
        """The next call's mask says how much of the buffers counts."""


class State(Decoder):
    def __init__(self, folder: Path, threads: int) -> None:
        self.state = _session("onnx_compile", folder, threads, *STATE_FLAGS).create_state(CAPACITY)

    def append(self, tokens: Tokens, start: int) -> Logits:
        return np.asarray(self.state.run(["logits"], _feeds(tokens, start))[0])

    def rewind(self, length: int) -> None:
        self.state.rewind(length)


@cache
def _genai_model(folder: Path, threads: int) -> Any:
    import onnxruntime_genai

    config = onnxruntime_genai.Config(str(folder))
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    return onnxruntime_genai.Model(config)


class GenAI(Decoder):
    """It is given each token, so that no sampling counts against it."""

    def __init__(self, folder: Path, threads: int) -> None:
        import onnxruntime_genai

        model = _genai_model(folder, threads)
        parameters = onnxruntime_genai.GeneratorParams(model)
        parameters.set_search_options(max_length=CAPACITY)
        self.generator = onnxruntime_genai.Generator(model, parameters)

    def append(self, tokens: Tokens, start: int) -> Logits:
        self.generator.append_tokens(tokens)
        return np.asarray(self.generator.get_logits())

    def rewind(self, length: int) -> None:
        self.generator.rewind_to(length)
