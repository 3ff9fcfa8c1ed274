"""The cache of models that sessions have compiled."""

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import assert_same, build, random, save
from onnx_compile import Error, InferenceSession, SessionOptions, _cache_folder, _cache_update
from onnx_compile._stamps import watch_memory_maps

W = random(50_000)


def adder(w=W):
    return build("float[50000] x", "y = Add(x, w)", w=w)


def assert_adds(source, w=W):
    assert_same(InferenceSession(source).run(None, {"x": W}), [W + w])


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


@pytest.fixture(params=[".", "/dev/shm"], ids=["disk", "tmpfs"])
def folder(request):
    with tempfile.TemporaryDirectory(dir=request.param) as path:
        yield Path(path)


def mapped_adder(folder, is_external=True):
    """A model's path, and a writable map of its weights whose pages are dirty."""
    onnx.save(adder(), folder / "m.onnx", save_as_external_data=is_external, location="data")
    file = folder / ("data" if is_external else "m.onnx")
    weights = np.memmap(file, np.float32, "r+", file.read_bytes().index(W.tobytes()), W.shape)
    weights *= 1
    return folder / "m.onnx", weights


@pytest.mark.parametrize("is_external", [True, False])
def test_every_write_through_one_memory_map_is_seen(folder, is_external):
    path, weights = mapped_adder(folder, is_external)
    for factor in (1, 2, 3):
        weights[:] = W * factor
        assert_adds(path, W * factor)
    session = InferenceSession(path)
    weights[:] = 0
    with pytest.raises(Error, match="has changed"):
        pickle.dumps(session)


def test_a_write_during_the_compilation_is_not_cached(folder, monkeypatch):
    path, weights = mapped_adder(folder)
    original = _cache_update.compile_library
    with monkeypatch.context() as patch, pytest.raises(Error, match="has changed"):
        patch.setattr(
            _cache_update, "compile_library", lambda *a: (original(*a), weights.fill(0))[0]
        )
        InferenceSession(path)
    assert_adds(path, W * 0)


def test_files_that_have_not_changed_are_not_read_again(monkeypatch):
    path, _ = mapped_adder(Path())
    with path.open("rb") as file:
        if not watch_memory_maps(file):
            pytest.skip("the temporary folder is not on a disk")
    assert_adds(path)
    assert_adds(path)
    monkeypatch.delattr(hashlib, "file_digest")
    assert_adds(path)


def test_a_hit_repeats_the_check_on_links(compilations):
    os.mkdir("model")
    onnx.save(adder(), "model/m.onnx", save_as_external_data=True, location="data")
    assert_adds("model/m.onnx")
    os.rename("model/data", "outside")
    os.symlink("../outside", "model/data")
    with pytest.raises(Error, match="lies outside the model's folder"):
        InferenceSession("model/m.onnx")
    options = SessionOptions()
    options.compile_flags = ["--data-folder", "."]
    for _ in range(2):
        InferenceSession("model/m.onnx", options)
    assert len(compilations) == 2


def test_flags_from_a_file_count_by_its_contents():
    options, path = SessionOptions(), save(build("float[n] x", "y = Neg(x)"))
    options.compile_flags = ["@flags"]
    for size in (2, 3):
        Path("flags").write_text(f"--dim n={size}")
        assert InferenceSession(path, options).get_inputs()[0].shape == [size]


@pytest.mark.parametrize("pattern", ["*/model.so", "*/digest", "*.names", "*.digest", "*.inputs"])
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
    monkeypatch.setenv("ONNX_COMPILE_CACHE_BYTES", "740000")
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


def test_a_miss_looks_at_other_entries_only_when_the_cache_is_full(monkeypatch):
    assert_adds(save(adder()))
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda path: listed.append(path.name) or iterdir(path))
    assert_adds(save(adder(-W)), -W)
    assert "cache" not in listed
    monkeypatch.setenv("ONNX_COMPILE_CACHE_BYTES", "650000")
    assert_adds(save(adder(2 * W)), 2 * W)
    assert "cache" in listed


@pytest.fixture
def temporary_cache(monkeypatch):
    """Where the cache goes now that the home cannot be written."""
    monkeypatch.delenv("ONNX_COMPILE_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", "/proc/none")
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    return Path(f"onnx-compile-{os.geteuid()}")


def test_without_a_home_the_cache_is_a_private_temporary_folder(temporary_cache, compilations):
    for _ in range(2):
        assert_adds(save(adder()))
    assert len(compilations) == 1 and list(temporary_cache.glob("*/model.so"))
    assert temporary_cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("is_link", [False, True])
def test_a_temporary_folder_that_others_could_fill_is_not_used(temporary_cache, is_link):
    if is_link:
        temporary_cache.symlink_to(tempfile.mkdtemp())
    else:
        temporary_cache.mkdir()
        temporary_cache.chmod(0o777)
    _cache_folder._private_folder.cache_clear()
    assert_adds(save(adder()))
    assert not list(temporary_cache.iterdir())


def test_a_read_only_home_still_gives_what_it_holds(temporary_cache, compilations, monkeypatch):
    monkeypatch.setenv("HOME", os.path.abspath("home"))
    assert_adds(save(adder()))
    monkeypatch.setattr(_cache_folder, "_is_writable", lambda _: False)  # Modes do not bind root.
    assert_adds(save(adder()))
    assert_adds(save(adder(-W)), -W)
    assert len(compilations) == 2 and len(list(temporary_cache.glob("*/model.so"))) == 1
