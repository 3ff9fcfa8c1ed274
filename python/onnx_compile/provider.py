"""Finds the plugin that runs compiled code inside ONNX Runtime, and adds it to sessions."""

from __future__ import annotations

from typing import Any

from ._prefix import PREFIX

NAME = "OnnxCompileExecutionProvider"
LIBRARY = str(PREFIX / "lib/libonnx_compile_provider.so")


def add_to(session_options: Any, **options: str | int) -> None:
    """Adds the provider to an `onnxruntime.SessionOptions`, and registers it if that is needed."""
    import onnxruntime

    def find_devices() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]

    if not find_devices():
        onnxruntime.register_execution_provider_library(NAME, LIBRARY)
    # ONNX Runtime lends a plugin its threads, but does not tell how many they are.
    options.setdefault("threads", session_options.intra_op_num_threads)
    texts = {name: str(int(v) if isinstance(v, bool) else v) for name, v in options.items()}
    session_options.add_provider_for_devices(find_devices()[:1], texts)
