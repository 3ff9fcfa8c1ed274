"""How each engine compiles and calls a model. Each imports its package only when it is used."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Call = Callable[[], Any]
"""Runs the model once and returns its outputs."""

IREE_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O2",
    "--iree-opt-data-tiling",
]


def onnx_compile_session(model: Path, library: Path, threads: int, *flags: str) -> Any:
    import onnx_compile

    if not library.exists():
        subprocess.run(["onnx-compile", model, "-o", library, *flags], check=True)
    options = onnx_compile.SessionOptions()
    options.intra_op_num_threads = threads
    return onnx_compile.InferenceSession(library, options)


def open_onnx_compile(
    model: Path, feeds: dict[str, Any], threads: int, library_name: str = "model.so"
) -> Call:
    session = onnx_compile_session(model, model.with_name(library_name), threads)
    return lambda: session.run(None, feeds)


def open_in_bf16(model: Path, feeds: dict[str, Any], threads: int) -> Call:
    session = onnx_compile_session(model, model.with_name("bf16.so"), threads, "--precision=bf16")
    return lambda: session.run(None, feeds)


def onnxruntime_session(model: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def open_onnxruntime(model: Path, feeds: dict[str, Any], threads: int) -> Call:
    session = onnxruntime_session(model, threads)
    return lambda: session.run(None, feeds)


def open_provider(model: Path, feeds: dict[str, Any], threads: int) -> Call:
    import onnxruntime

    import onnx_compile.provider

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    onnx_compile.provider.add_to(options)
    session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
    return lambda: session.run(None, feeds)


def open_openvino(model: Path, feeds: dict[str, Any], threads: int, is_f32: bool = True) -> Call:
    # Without this, importing OpenVINO reports its use to its makers.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    if is_f32:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()


def _compile_for_iree(model: Path, feeds: dict[str, Any], module: Path) -> None:
    """IREE is at its best with fixed shapes, and its importer asks for opset 17 or newer."""
    import onnx

    proto = onnx.load(model)
    for value in proto.graph.input:
        for dim, size in zip(
            value.type.tensor_type.shape.dim, feeds[value.name].shape, strict=True
        ):
            dim.dim_value = size
    for value in proto.graph.output:
        for dim in value.type.tensor_type.shape.dim:
            dim.ClearField("dim_param")
    del proto.graph.value_info[:]
    fixed, source = module.with_suffix(".fixed.onnx"), module.with_suffix(".mlir")
    onnx.save(proto, fixed)
    opset = max(17, *(entry.version for entry in proto.opset_import if not entry.domain))
    tools = Path(sys.executable).parent
    subprocess.run(
        [tools / "iree-import-onnx", fixed, f"--opset-version={opset}", "-o", source], check=True
    )
    subprocess.run([tools / "iree-compile", source, *IREE_FLAGS, "-o", module], check=True)


def open_iree(model: Path, feeds: dict[str, Any], threads: int) -> Call:
    import iree.runtime

    path = model.with_suffix(".vmfb")
    if not path.exists():
        _compile_for_iree(model, feeds, path)
    iree.runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    config = iree.runtime.Config("local-task")
    module = iree.runtime.VmModule.mmap(config.vm_instance, str(path))
    function = iree.runtime.load_vm_module(module, config)[
        module.function_names[0].removesuffix("$async")
    ]
    arguments = [iree.runtime.asdevicearray(config.device, value) for value in feeds.values()]

    def call() -> Any:
        outputs = function(*arguments)
        return outputs if isinstance(outputs, list | tuple) else [outputs]

    return call


ENGINES: dict[str, Callable[[Path, dict[str, Any], int], Call]] = {
    "onnx-compile": open_onnx_compile,
    "baseline": partial(open_onnx_compile, library_name="baseline.so"),
    "ONNX Runtime": open_onnxruntime,
    "provider": open_provider,
    "OpenVINO": open_openvino,
    "IREE": open_iree,
    "onnx-compile, bf16": open_in_bf16,
    "OpenVINO, default": partial(open_openvino, is_f32=False),
}
LOSSY = ["onnx-compile, bf16", "OpenVINO, default"]
"""The engines that may round to bf16. Their error is shown, and not judged."""
