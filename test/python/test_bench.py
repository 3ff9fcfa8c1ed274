"""The benchmark runs and draws its chart. Its figures are not judged."""

import sys
from xml.etree import ElementTree

from harness import ROOT, tool


def test_table_and_chart():
    flags = ["--peer-only", "--rounds", "1", "--threads", "1", "--chart", "chart.svg"]
    table = tool(sys.executable, ROOT / "bench/run.py", "mlp", *flags)
    assert "| mlp | 1 |" in table and "×" in table
    assert "mlp" in ElementTree.parse("chart.svg").getroot().itertext()
