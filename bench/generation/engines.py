"""The engines that generate, by their names on the command line."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from generation import llama
from generation.decoders import BoundBuffers, Decoder, GenAI, PlainCalls, State
from generation.tasks import Task

OURS, PEER = "onnx_compile", "onnxruntime"
SCALE_SIZES = {OURS: 2, PEER: 4, "onnxruntime_genai": 4, "llama_cpp": 2}
"""The bytes that each package keeps of a scale. The file has f32 scales that 16 bits can hold."""


class Engine(NamedTuple):
    title: str
    package: str
    open: Callable[..., Decoder]
    """Takes the model's folder, the threads and a setting's keywords."""
    settings: Callable[[Task], list[dict[str, Any]]] = lambda _: [{}]


ENGINES = {
    "state": Engine("onnx-compile, state", OURS, State),
    "bound": Engine("onnx-compile, bound buffers", OURS, partial(BoundBuffers, OURS)),
    "plain": Engine("onnx-compile, plain calls", OURS, partial(PlainCalls, OURS)),
    "ort-bound": Engine("ONNX Runtime, bound buffers", PEER, partial(BoundBuffers, PEER)),
    "ort-plain": Engine("ONNX Runtime, plain calls", PEER, partial(PlainCalls, PEER)),
    "genai": Engine("onnxruntime-genai", "onnxruntime_genai", GenAI),
    "llama.cpp": Engine("llama.cpp", "llama_cpp", llama.Llama, llama.settings),
}
