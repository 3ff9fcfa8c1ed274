"""llama.cpp, called through the C interface that its Python package binds."""

import ctypes
import tempfile
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from generation import architecture, gguf_file
from generation.decoders import Decoder, Logits, Tokens
from generation.tasks import CAPACITY, Task, fingerprint

BATCHES = 128, 512


def settings(task: Task) -> list[dict[str, Any]]:
    """The keywords of `Llama` that are worth trying."""
    batches = BATCHES if task.is_prompt else BATCHES[:1]
    return [
        {"flash_attention": flash, "cache": cache, "batch": batch}
        for flash, cache, batch in product((True, False), ("f16", "f32"), batches)
    ]


@cache
def _model(folder: Path) -> Any:
    import llama_cpp

    llama_cpp.llama_backend_init()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.gguf")
        gguf_file.write(folder, path)
        parameters = llama_cpp.llama_model_default_params()
        if not (model := llama_cpp.llama_model_load_from_file(bytes(path), parameters)):
            raise RuntimeError("llama.cpp cannot load the model")
    return model


class Llama(Decoder):
    def __init__(
        self, folder: Path, threads: int, flash_attention: bool, cache: str, batch: int
    ) -> None:
        import llama_cpp

        parameters = llama_cpp.llama_context_default_params()
        parameters.n_ctx = parameters.n_batch = CAPACITY
        parameters.n_ubatch = batch
        parameters.n_threads = parameters.n_threads_batch = threads
        parameters.flash_attn_type = (
            llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
            if flash_attention
            else llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        parameters.type_k = parameters.type_v = getattr(llama_cpp, f"GGML_TYPE_{cache.upper()}")
        self.cache_element_size = int(cache.removeprefix("f")) // 8
        self.api, self.vocabulary = llama_cpp, architecture.read(folder).vocabulary
        self.saved_caches = folder / f"llama-{llama_cpp.__version__}-{flash_attention}-{cache}"
        self.context = llama_cpp.llama_init_from_model(_model(folder), parameters)
        if not self.context:
            raise RuntimeError("llama.cpp cannot make a context")

    def append(self, tokens: Tokens, start: int) -> Logits:
        """A batch of this kind asks only for the last position's logits."""
        batch = self.api.llama_batch_get_one(
            tokens.ctypes.data_as(self.api.llama_token_p), len(tokens)
        )
        if status := self.api.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode returned {status}")
        logits = self.api.llama_get_logits_ith(self.context, -1)
        return np.ctypeslib.as_array(logits, [self.vocabulary])

    def rewind(self, length: int) -> None:
        self.api.llama_memory_seq_rm(self.api.llama_get_memory(self.context), 0, length, -1)

    def fill(self, tokens: Tokens) -> None:
        """The cache is saved for later runs, since filling one for each setting takes minutes."""
        self.saved_caches.mkdir(exist_ok=True)
        path, count = bytes(self.saved_caches / fingerprint(tokens)), ctypes.c_size_t()
        copy = (self.api.llama_token * len(tokens))(*tokens)
        arguments = self.context, path, 0, copy, len(tokens)
        if not self.api.llama_state_seq_load_file(*arguments, ctypes.byref(count)):
            super().fill(tokens)
            self.api.llama_state_seq_save_file(*arguments)
