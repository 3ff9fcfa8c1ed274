import pytest

from harness import assert_same, check, library, load, runnable_cpus, save, tool
from networks import NETWORKS
from piping import arrays_like, pipe

each_network = pytest.mark.parametrize("network", NETWORKS)


@each_network
@pytest.mark.parametrize("cpu", runnable_cpus())
def test_each_cpu_level_matches_the_peer(network, cpu):
    check(*network(), flags=["--cpu", cpu])


@each_network
def test_results_do_not_depend_on_the_thread_count(network):
    model, feed = network()
    path = library(model)
    alone = load(path, threads=1).run(None, feed)
    for threads in (2, 3, 64):
        session = load(path, threads)
        for _ in range(3):
            assert_same(session.run(None, feed), alone)


@each_network
@pytest.mark.parametrize("stage", ["nn", "optimized", "fused", "planned", "loops", "llvm-dialect"])
def test_saved_ir_of_each_stage_compiles_to_the_same_results(network, stage):
    model, feed = network()
    tool("onnx-compile", save(model), f"--emit={stage}", "-o", "saved.mlir")
    passes = ["--canonicalize"] if stage == "nn" else []
    tool("onnx-opt", "saved.mlir", *passes, "-o", "again.mlir")
    tool("onnx-compile", "again.mlir", "-o", "again.so")
    assert_same(load("again.so").run(None, feed), load(library(model)).run(None, feed))


@each_network
@pytest.mark.parametrize("cpu", runnable_cpus()[::2])
def test_nothing_outside_the_buffers_is_touched(network, cpu):
    model, feed = network()
    path = library(model, "--cpu", cpu)
    expected = load(path).run(None, feed)
    for guard in ("before", "after"):
        assert_same(arrays_like(expected, pipe(path, feed, guard)), expected)
