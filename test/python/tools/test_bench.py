"""The benchmark runs and draws its chart. Its figures are not judged."""

import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from generation import architecture, gguf_file, reference, table
from generation.memory import Memory
from generation.race import Contestant, Race, Results, Trial
from generation.tasks import Task
from harness import BUILD, ROOT, build, ints, random, tool


def test_table_and_chart():
    flags = ["--peer-only", "--rounds", "1", "--threads", "1", "--chart", "chart.svg"]
    table = tool(sys.executable, ROOT / "bench/run.py", "mlp", *flags)
    assert "| mlp | 1 |" in table and "×" in table
    assert "mlp" in ElementTree.parse("chart.svg").getroot().itertext()


def test_the_provider_has_a_column():
    flags = ["--provider", "--peer-only", "--rounds", "1", "--threads", "1"]
    table = tool(sys.executable, ROOT / "bench/run.py", "mlp", *flags)
    assert "| provider |" in table and table.count("×") == 2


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


DECODER = """
    sums = ReduceSum<keepdims=0>(attention_mask, one)
    lasts = Sub(sums, one)
    lengths = Cast<to=6>(lasts)
    longest = ReduceMax<keepdims=0>(sums)
    total = Cast<to=6>(longest)
    packed = Gather(table, input_ids)
    mixed, "present.0.key", "present.0.value" = com.microsoft.GroupQueryAttention
        <num_heads=2, kv_num_heads=1>
        (packed, "", "", "past_key_values.0.key", "past_key_values.0.value", lengths, total)
    last = Gather<axis=1>(mixed, minus_one)
    logits = com.microsoft.MatMulNBits<K=32, N=64, bits=4, block_size=32, accuracy_level=4>
        (last, codes, scales)
"""


@pytest.fixture
def decoder():
    """A folder such as onnxruntime-genai's builder writes."""
    pasts = [f'float[batch,1,past,16] "past_key_values.0.{part}"' for part in ("key", "value")]
    model = build(
        ", ".join(["int64[batch,new] input_ids", "int64[batch,total] attention_mask", *pasts]),
        DECODER,
        'logits, "present.0.key", "present.0.value"',
        one=ints(1),
        minus_one=ints(-1),
        table=random(64, 64),
        codes=random(64, 1, 16, dtype=np.uint8),
        scales=random(64, 1),
    )
    onnx.save(model, "model.onnx")
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1}
    config = {"model": {"vocab_size": 64, "decoder": sizes | {"head_size": 16}}}
    Path("genai_config.json").write_text(json.dumps(config))
    return Path.cwd()


def test_each_way_to_generate_gives_the_reference_logits(decoder):
    pythons = dict.fromkeys(["state", "bound", "plain", "ort-bound", "ort-plain"], sys.executable)
    tasks = [Task(0, 20, 1), Task(300, 1, 3)]
    results = Race(decoder, decoder, pythons, tasks, Memory(decoder, 1 << 20), rounds=2).run(1)
    errors = [trials[task].error for trials in results.engines.values() for task in tasks]
    assert max(errors) < 0.02
    assert reference.error(*(reference.logits(decoder, task) for task in tasks)) > 0.5
    weights, cache = 64 * (16 + 4), 2 * 300 * 16 * 4
    assert results.engines["ort-plain"][tasks[1]].bytes_for_a_token == weights + cache
    assert architecture.read(decoder).bytes_for_a_token(300, 2, 2) == 64 * 18 + cache // 2


def test_a_contestant_keeps_its_fastest_setting_that_is_right():
    def measure(trial):
        trial.samples.append(trial.setting["seconds"])
        trial.error = trial.setting.get("error", 0)

    wrong, best = {"seconds": 1, "error": np.nan}, {"seconds": 2}
    contestant = Contestant([{"seconds": 9}, wrong, {"seconds": 2.1}, best], measure)
    contestant.take_turn(0)
    assert contestant.best.setting == best
    assert max(trial.seconds for trial in contestant.trials) == 2.1


def test_the_table_has_shares_of_the_limit_and_ratios():
    task = Task(2000, 1, 16)
    engines = {
        "state": {task: Trial({}, [0.01], 150_000_000, 0.03, "1")},
        "llama.cpp": {task: Trial({"flash_attention": True}, [0.02], 100_000_000, 0.04, "2")},
        "ort-plain": {task: Trial({}, [0.001], 1, 0.9, "3")},
        "genai": {},
    }
    text = table.render("CPU", [Results(1, Trial({"streams": 4}, [1 / 20e9]), engines)], [task])
    assert "| onnx-compile, state | 1 | 100.0 (75%) | 3.0% |" in text
    assert "| llama.cpp | 1 | 50.0 (25%, 2.00×) | 4.0% |" in text
    assert "| 1 | differs | 90.0% |" in text and "| onnxruntime-genai | 1 | failed |" in text
    assert "20.0 GB/s (streams 4)" in text and "(flash attention on)" in text


@pytest.mark.parametrize("streams, prefetch", [(1, 0), (3, 512)])
def test_the_memory_loop_reads_each_word_once(streams, prefetch):
    memory = Memory(Path.cwd(), 1 << 16)
    memory.words[:] = random(len(memory.words), dtype=np.uint64)
    words = memory.words[-memory.words.ctypes.data % 64 // 8 :]
    total = memory.function(words.ctypes.data, streams, 5 * 64, prefetch)
    assert total == words[: streams * 5 * 8].sum()


def test_q4_0_has_the_same_codes_and_scales():
    codes, scales = random(3, 2, 16, dtype=np.uint8), random(3, 2, dtype=np.float16)
    packed = gguf_file.to_q4_0(codes, scales.astype(np.float32))
    blocks = packed.view([("scale", "<f2"), ("codes", "u1", 16)])
    assert (blocks["scale"] == scales).all()
    for i in range(32):
        theirs = blocks["codes"][..., i % 16] >> 4 * (i // 16) & 15
        assert (theirs == codes[..., i // 2] >> 4 * (i % 2) & 15).all()
    with pytest.raises(ValueError, match="no f16 number"):
        gguf_file.to_q4_0(codes, random(3, 2))


def test_only_the_rotated_heads_have_their_rows_paired():
    rows = gguf_file.pair_rotary_rows(np.arange(12), heads=2, head_size=4)
    assert rows.tolist() == [0, 2, 1, 3, 4, 6, 5, 7, 8, 9, 10, 11]


def test_compiling_is_measured_beside_another_compiler():
    flags = ["--suite", "compile", "--rounds", "1", "--against", "onnx-compile"]
    table = tool(sys.executable, ROOT / "bench/run.py", "mlp", *flags)
    assert "| mlp | " in table and "geometric mean" in table


def test_an_operator_is_measured_at_awkward_shapes():
    flags = ["--suite", "operators", "--peer-only", "--rounds", "1", "--threads", "1"]
    table = tool(sys.executable, ROOT / "bench/run.py", "MaxPool, narrow", "Add, dynamic", *flags)
    assert table.count("×") == 2
