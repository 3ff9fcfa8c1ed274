"""The benchmark runs and draws its chart. Its figures are not judged."""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, ROOT, tool


def test_table_and_chart():
    flags = ["--peer-only", "--rounds", "1", "--threads", "1", "--chart", "chart.svg"]
    table = tool(sys.executable, ROOT / "bench/run.py", "mlp", *flags)
    assert "| mlp | 1 |" in table and "×" in table
    assert "mlp" in ElementTree.parse("chart.svg").getroot().itertext()


def test_another_build_compiles_for_itself():
    Path("other/bin").mkdir(parents=True)
    Path("other/python").symlink_to(BUILD / "python")
    compiler = Path("other/bin/onnx-compile")
    compiler.write_text(f'#!/bin/sh\ntouch used\nexec "{BUILD}/bin/onnx-compile" "$@"\n')
    compiler.chmod(0o755)
    flags = ["--against", "other", "--builds-only", "--rounds", "1", "--threads", "1"]
    table = tool(sys.executable, ROOT / "bench/run.py", "mlp", *flags)
    assert re.search(r"\| mlp \| 1 \| [\d.]+ \| [\d.]+ \| [-+][\d.]+% \|", table)
    assert Path("used").exists()
