"""The cache of models that sessions have compiled."""

import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from harness import assert_same, build, random, save
from onnx_compile import Error, InferenceSession, _cache_update

W = random(50_000)


def adder(w=W):
    return build("float[50000] x", "y = Add(x, w)", w=w)


def assert_adds(source, w=W):
    assert_same(InferenceSession(source).run(None, {"x": W}), [W + w])


@pytest.fixture
def compilations(monkeypatch):
    calls, original = [], _cache_update.compile_library
    monkeypatch.setattr(
        _cache_update, "compile_library", lambda *a: calls.append(a) or original(*a)
    )
    return calls


def test_a_model_is_compiled_once_wherever_it_comes_from(compilations):
    path = save(adder())
    for source in (path, path, save(adder()), Path(path).read_bytes()):
        assert_adds(source)
    assert len(compilations) == 1


def test_a_change_that_keeps_the_size_and_the_time_is_seen():
    onnx.save(adder(), "m.onnx", save_as_external_data=True, location="data")
    assert_adds("m.onnx")
    before = os.stat("data")
    Path("data").write_bytes((-W).tobytes())
    os.utime("data", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_adds("m.onnx", -W)


@pytest.mark.parametrize("pattern", ["*/model.so", "*/digest", "*.names", "*.digest"])
@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"\xff" * 9])
def test_a_damaged_entry_is_replaced(pattern, damage, compilations):
    assert_adds(path := save(adder()))
    for entry in (entries := list(Path("cache").glob(pattern))):
        entry.write_bytes(damage(entry.read_bytes()))
    assert_adds(path)
    repaired = len(compilations)
    assert_adds(path)
    assert entries and len(compilations) == repaired


def test_the_least_recently_used_model_makes_room(monkeypatch, compilations):
    monkeypatch.setenv("ONNX_COMPILE_CACHE_BYTES", "600000")
    paths = [save(adder(W * k)) for k in range(3)]
    for k in (0, 1, 0, 2, 0):
        assert_adds(paths[k], W * k)
    assert len(compilations) == 3 and len(list(Path("cache").glob("*/model.so"))) == 2


@pytest.mark.parametrize("room", ["1", "1000000000"])
def test_processes_share_it_while_entries_come_and_go(room, monkeypatch):
    monkeypatch.setenv("ONNX_COMPILE_CACHE_BYTES", room)
    script = """import sys, numpy, onnx_compile
[y] = onnx_compile.InferenceSession(sys.argv[1]).run(None, {"x": numpy.ones(50000, "f")})
print(y.mean())"""
    paths = [save(adder(W * 0 + k)) for k in (1, 2)] * 3
    commands = [[sys.executable, "-c", script, path] for path in paths]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    assert [float(process.communicate()[0]) for process in processes] == [2, 3] * 3


def test_a_cache_that_cannot_be_written_says_how_to_move_it():
    Path("cache").touch()
    with pytest.raises(Error, match="ONNX_COMPILE_CACHE can change"):
        InferenceSession(save(adder()))
