import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with a compile cache of its own, in the checking mode."""
    monkeypatch.setenv("ONNX_COMPILE_CHECK_MEMORY", "1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONNX_COMPILE_CACHE", str(tmp_path / "cache"))
