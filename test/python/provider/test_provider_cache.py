"""The provider's use of the cache."""

import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import onnx_compile
from harness import assert_same, build, peer, random
from onnx_compile._cache_size import _disk_bytes
from plugin import OURS, open_session, place

CACHE = Path("cache")
X = {"x": random(3, 8)}


def product(scale=1.0):
    return build("float[n, 8] x", "y = MatMul(x, w)", "float[] y", w=random(8, 99, scale=scale))


def libraries(folder=CACHE):
    return sorted(folder.glob("*/model.so"))


def test_a_model_is_compiled_once_for_each_set_of_weights():
    place(product(), X)
    [library] = libraries()
    written = library.stat().st_mtime_ns
    assert place(product(), X) == place(product(2), X) == [OURS]
    assert len(libraries()) == 2 and library.stat().st_mtime_ns == written
    digest = hashlib.sha256(library.read_bytes()).hexdigest()
    assert library.with_name("digest").read_text() == digest
    assert not list(CACHE.glob("scratch/*"))


def test_damaged_entries_are_made_again():
    place(product(), X)
    for entry in [*libraries(), *CACHE.glob("*.operators"), *CACHE.glob("*.digest")]:
        contents = entry.read_bytes()
        entry.unlink()
        entry.write_bytes(contents[: len(contents) // 2].ljust(len(contents), b"\0"))
    assert place(product(), X) == [OURS]


def test_sessions_that_open_at_the_same_time():
    with ThreadPoolExecutor(3) as threads:
        sessions = list(threads.map(lambda _: open_session(product()), range(3)))
    assert len(libraries()) == 1
    for session in sessions:
        assert_same(session.run(None, X), peer(product()).run(None, X), 1e-5)


def test_the_size_limit_is_shared_with_python(monkeypatch):
    onnx_compile.InferenceSession(product().SerializeToString())
    [pythons] = libraries()
    place(product(), X)
    total = int((CACHE / "bytes").read_text())
    entries = [path for path in CACHE.iterdir() if len(path.stem) == 64]
    assert total == sum(map(_disk_bytes, entries))

    monkeypatch.setenv("ONNX_COMPILE_CACHE_BYTES", str(total))
    place(product(2), X)
    assert libraries() and pythons not in libraries()
    assert int((CACHE / "bytes").read_text()) <= total

    monkeypatch.setenv("ONNX_COMPILE_CACHE_BYTES", "0")
    assert place(product(3), X) == [OURS] and not libraries()


def test_the_folder_is_pythons(monkeypatch, tmp_path):
    monkeypatch.delenv("ONNX_COMPILE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    place(product(), X)
    assert libraries(Path("onnx-compile/models"))

    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    usual = Path(f"onnx-compile-{os.geteuid()}")
    place(product(), X)
    assert libraries(usual) and not Path("relative").exists()

    shutil.rmtree(usual)
    usual.mkdir()
    usual.chmod(0o777)
    assert place(product(), X) == [OURS] and not list(usual.iterdir())


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("ONNX_COMPILE_CACHE", "/dev/null/cache", "/dev/null/cache"),
        ("ONNX_COMPILE_CACHE_BYTES", "4G", "must be a number of bytes"),
    ],
)
def test_without_a_cache_the_host_runs_the_model(variable, value, message, monkeypatch, capfd):
    monkeypatch.setenv(variable, value)
    assert place(product(), X) == ["MatMul"]
    assert message in capfd.readouterr().err
