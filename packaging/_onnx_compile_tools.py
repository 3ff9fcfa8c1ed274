"""Starts the tools in the wheel. It is outside the package so that it need not import numpy."""

import os
import signal
import sys


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    folder = os.path.join(os.path.dirname(__file__), "onnx_compile", "bin")
    tool = os.path.join(folder, os.path.basename(sys.argv[0]))
    os.execv(tool, [tool, *sys.argv[1:]])
