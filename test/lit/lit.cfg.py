"""The tools, FileCheck, `not` and `split-file` are found on PATH."""

import os

import lit.formats

config.name = "onnx-compile"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".onnxtxt", ".test"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params["output"]
config.substitutions.append(("%examples", os.path.join(config.test_source_root, "../../examples")))
