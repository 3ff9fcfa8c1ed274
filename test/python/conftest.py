import pytest

from onnx_compile import _cache_update


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with a compile cache of its own, in the checking mode."""
    monkeypatch.setenv("ONNX_COMPILE_CHECK_MEMORY", "1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONNX_COMPILE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def compilations(monkeypatch):
    """Gains an entry each time that a session compiles."""
    calls, original = [], _cache_update.compile_library
    monkeypatch.setattr(
        _cache_update, "compile_library", lambda *a: calls.append(a) or original(*a)
    )
    return calls
