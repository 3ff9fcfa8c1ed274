"""WebAssembly through its loader in Node and in a browser, and through `verify`."""

import functools
import http.server
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest

import zoo
from harness import ROOT, build, peer, random, save, tool
from networks import cnn
from platforms import require

BOTH = "--cpu=wasm-simd,wasm-relaxed-simd"
PRELUDE = """import assert from "node:assert/strict";
import fs from "node:fs";
import { InferenceSession, Tensor } from "./model.mjs";
const floats = (...values) => new Tensor("float32", values);
"""


def write_wasm(model, *flags, name="model.wasm", status=0):
    return tool("onnx-compile", save(model), "--target=wasm32", "-o", name, *flags, status=status)


def in_node(model, script, *flags):
    """Runs a script, which has the model's `session`, and returns what it prints."""
    write_wasm(model, *flags)
    Path("test.mjs").write_text(
        f"{PRELUDE}const session = await InferenceSession.create();{script}"
    )
    return tool("node", "test.mjs")


def doubling():
    return build("float[n] x", "y = Mul(x, two) z = Neg(x)", "y, z", two=2.0)


@pytest.mark.parametrize("cpu", ["wasm-simd", "wasm-relaxed-simd"])
def test_node_gives_the_peers_values_with_each_variant(cpu):
    model, feed = cnn()
    feed["x"].tofile("x.bin")
    script = f"""assert.equal(session.cpu, "wasm-relaxed-simd");
        const chosen = await InferenceSession.create({{ cpu: "{cpu}" }});
        const data = new Float32Array(new Uint8Array(fs.readFileSync("x.bin")).buffer);
        const {{ y }} = await chosen.run({{ x: new Tensor(data, {list(feed["x"].shape)}) }});
        console.log(JSON.stringify([chosen.cpu, y.dims, [...y.data]]));"""
    used, dims, values = json.loads(in_node(model, script, BOTH))
    [expected] = peer(model).run(None, feed)
    assert (used, tuple(dims)) == (cpu, expected.shape)
    np.testing.assert_allclose(values, expected.ravel(), rtol=0, atol=1e-5 * abs(expected).max())


def test_a_host_without_relaxed_simd_takes_the_other_variant():
    script = """const [validate, seen] = [WebAssembly.validate, []];
        WebAssembly.validate = (bytes) => seen.push(bytes) > 1 && validate(bytes);
        console.log((await InferenceSession.create()).cpu);"""
    assert in_node(doubling(), script, BOTH) == "wasm-simd\n"


def test_a_session_is_shaped_as_onnxruntime_webs():
    script = """assert.deepEqual([session.inputNames, session.outputNames], [["x"], ["y", "z"]]);
        assert.deepEqual(session.inputMetadata[0],
            { name: "x", isTensor: true, type: "float32", shape: ["n"] });
        const first = await session.run({ x: floats(1, 2) }, { logSeverityLevel: 0 });
        assert.deepEqual(await session.run({ x: floats(5) }, ["z"]), { z: floats(-5) });
        assert.deepEqual(first, { y: floats(2, 4), z: floats(-1, -2) });
        const own = floats(0);
        assert.equal((await session.run({ x: floats(4) }, { y: own })).y, own);
        assert.deepEqual(await own.getData(), new Float32Array([8]));
        assert.deepEqual((await session.run({ x: floats() })).y.dims, [0]);
        await session.release();
        await session.run({ x: own }).catch((error) => console.log(error.message));"""
    assert in_node(doubling(), script) == "the session is released\n"


def test_a_model_comes_from_any_source_and_a_bad_one_says_why():
    name = "my #1 100%é.wasm"
    write_wasm(doubling(), name=name)
    Path("own.mjs").write_bytes(Path(name).with_suffix(".mjs").read_bytes())
    script = """const bytes = fs.readFileSync("model.wasm");
        const others = ["model.wasm", new URL("model.wasm", import.meta.url), bytes,
            new Uint8Array(bytes).buffer, new Blob([bytes]), Promise.resolve(new Response(bytes))];
        const own = await (await import("./own.mjs")).InferenceSession.create();
        for (const each of [own, ...others.map((source) => InferenceSession.create(source, {}))])
            assert.equal((await (await each).run({ x: floats(3) })).y.data[0], 6);
        const padded = new Uint8Array([9, 9, ...bytes, 9]).buffer;
        assert.equal((await InferenceSession.create(padded, 2, bytes.length)).cpu, "wasm-simd");
        const onnx = fs.readdirSync(".").find((file) => file.endsWith(".onnx"));
        for (const source of [onnx, bytes.subarray(0, -5), new Response("", { status: 404 })])
            await InferenceSession.create(source).catch((error) => console.log(error.message));"""
    assert in_node(doubling(), script).splitlines() == [
        "the file is not a model that onnx-compile wrote for wasm32",
        "the model's file is truncated",
        "cannot fetch : status 404",
    ]


def test_a_bad_call_is_an_error():
    calls = {
        "session.run({})": "input 'x' is missing",
        "session.run({ x: floats(1), w: floats(1) })": "the model has no input 'w'",
        "session.run({ x: floats(1) }, ['q'])": "the model has no output 'q'",
        "session.run({ x: new Tensor('int32', [1]) })": "has type int32, but the model takes float",
        "session.run({ x: floats(1).reshape([1, 1]) })": "shape [1, 1], but the model takes [n]",
        "session.run({ x: floats(1) }, { y: floats(0, 0) })": "but its tensor is float32 [2]",
        "new Tensor('float32', [1, 2], [3])": "takes 3 elements, but the data has 2",
        "new Tensor('float32', new Float64Array(1))": "takes a Float32Array, not a Float64Array",
        "new Tensor('uint8', [256])": "uint8 cannot hold 256",
        "new Tensor('float32', [[1], [2]])": "takes a flat array of numbers",
        "new Tensor([1])": "needs its type",
    }
    script = "".join(f"try {{ await {c} }} catch (e) {{ console.log(e.message) }}\n" for c in calls)
    for message, part in zip(in_node(doubling(), script).splitlines(), calls.values(), strict=True):
        assert part in message


def test_every_kind_of_element_passes_the_loader():
    inputs = "string[n] s, int64[2] i, bool[2] b, float16[1] h, int4[3] q, double[2] d"
    body = """s2 = StringConcat(s, s) i2 = Neg(i) b2 = Not(b) h2 = Neg(h) q2 = Identity(q)
        wide = Cast<to = 6>(q) p = Pow(d, far) t = Cast<to = 8>(d) r = Cast<to = 11>(t)"""
    model = build(inputs, body, "s2, i2, b2, h2, q2, wide, p, t, r", opset=21, far=np.array(np.inf))
    script = r"""const out = await session.run({
            s: new Tensor(["", "\ufeffé\0😀"]), i: new Tensor("int64", [1, 2n ** 62n]),
            b: new Tensor([true, false]), h: new Tensor("float16", new Uint16Array([0x3c00])),
            q: new Tensor("int4", new Int8Array([0x7f, 0x08]), [3]),
            d: new Tensor(new Float64Array([-1, 1234567.25])) });
        assert.deepEqual(out.s2.data, ["", "\ufeffé\0😀".repeat(2)]);
        assert.equal(new Uint16Array(out.h2.data.buffer)[0], 0xbc00);
        console.log(["i2", "b2", "q2", "wide", "p", "t", "r"].map((k) => out[k].data).join(" "));"""
    expected = f"-1,{-(2**62)} 0,1 127,8 -1,7,-8 1,Infinity -1,1234567.2 -1,1234567.2\n"
    assert in_node(model, script) == expected


def test_running_out_of_memory_can_be_caught_and_memory_past_two_gigabytes_works():
    body = """a = Expand(x, n) sums = CumSum(a, zero) y = Gather(sums, last)
        wide = Expand(x, m) more = CumSum(wide, zero) z = Gather(more, last)"""
    weights = {"zero": np.array(0), "last": np.array(-1)}
    model = build("int64[1] x, int64[1] n, int64[1] m", body, "y, z", **weights)
    script = """const [x, one] = [new Tensor("int64", [3]), new Tensor("int64", [1])];
        const run = (n) => session.run({ x, n: new Tensor("int64", [n]), m: one });
        for (const n of [2 ** 29, 2 ** 29 - 2 ** 10, 2 ** 32 + 1])
            await assert.rejects(run(n), { name: "RangeError", message: /cannot allocate/ });
        console.log((await run(2 ** 28 + 5)).y.data[0], (await run(2)).y.data[0]);"""
    assert in_node(model, script) == f"{3 * (2**28 + 5)}n 6n\n"


def test_a_state_is_kept_rewound_and_reset():
    model = build(
        "float[n] x, float[t] past", "next = Concat<axis = 0>(past, x) y = Neg(next)", "y, next"
    )
    script = """const run = async (...x) =>
            console.log(...(await session.run({ x: floats(...x) })).y.data);
        await run(1, 2); await run(3);
        assert.equal(session.stateLength, 3);
        assert.throws(() => session.rewindState(9));
        session.rewindState(1); await run(4);
        session.resetState(); await run(5);"""
    assert in_node(model, script, "--state=next=past") == "-1 -2\n-1 -2 -3\n-1 -4\n-5\n"


def test_each_session_draws_anew():
    script = """const other = await InferenceSession.create();
        for (const each of [session, session, other])
            console.log(...(await each.run({ x: floats(0, 0, 0) })).y.data);"""
    draws = in_node(build("float[3] x", "y = RandomUniformLike(x)"), script).splitlines()
    assert len(set(draws)) == 3


def test_what_cannot_run_there_is_refused_and_leaves_no_file():
    assert "only 4 GB" in write_wasm(build(f"float[{2**29}] x", "y = Neg(x)"), status=1)
    model = build("float[2] x", "y = com.microsoft.Own(x)")
    assert "cannot supply" in write_wasm(model, "--operator=com.microsoft.Own(x) -> x", status=1)
    Path("model.mjs").write_text("// mine")
    assert "would replace 'model.mjs'" in write_wasm(doubling(), status=2)
    assert [path.name for path in Path().glob("model.*")] == ["model.mjs"]


def test_the_declarations_name_the_inputs_and_outputs():
    model = doubling()
    model.graph.node[1].output[0] = model.graph.output[1].name = 'z"*/\n'
    write_wasm(model)
    assert 'OutputName =\n  | "y"\n  | "z\\"*/\\n";' in Path("model.d.mts").read_text()


def test_mobilenet_needs_little_beside_its_weights():
    write_wasm(zoo.load("mobilenet_v2"), "--report=report.json")
    weights = json.loads(Path("report.json").read_text())["weight_bytes"]
    assert os.path.getsize("model.wasm") + os.path.getsize("model.mjs") - weights < 400_000


def test_verify_tries_each_variant_and_notices_another_model():
    verify = [sys.executable, "-m", "onnx_compile", "verify"]
    right, other = (build("float[n,8] x", "y = MatMul(x, w)", w=k * random(8, 9)) for k in (1, 2))
    write_wasm(right, BOTH)
    lines = tool(*verify, save(right), "model.wasm").splitlines()[1:]
    assert [(line.split(":")[0], line[-2:]) for line in lines] == [
        ("wasm-relaxed-simd", "ok"),
        ("wasm-simd", "ok"),
    ]
    assert "another version of the model" in tool(*verify, save(other), "model.wasm", status=1)
    assert "wasm-simd: 'y'" in tool(*verify, save(right), "--flags=--target=wasm32")
    running = save(build("float[2] x, float[2] p", "y = Neg(p) q = Add(x, p)", "y, q"))
    assert "without --state" in tool(*verify, running, "--flags=--state=q=p", status=1)
    os.truncate("model.wasm", os.path.getsize("model.wasm") - 9)
    assert "truncated" in tool(*verify, save(right), "model.wasm", status=1)


def test_the_example_page_upscales_in_chromium():
    require("chromium")
    shutil.copytree(ROOT / "examples/web", "site")
    model = onnx.parser.parse_model((ROOT / "examples/upscaler.onnxtxt").read_text())
    write_wasm(model, BOTH, name="site/upscaler.wasm")
    with open("site/index.html", "a") as page:
        page.write("""<script type="module">import "./upscale.mjs";
            const at = (x, y) => [...large.getContext("2d").getImageData(x, y, 1, 1).data];
            const found = [document.getElementById("status").textContent, at(20, 20), at(160, 100)];
            fetch("/", { method: "POST", body: JSON.stringify(found) });</script>""")
    reports = queue.Queue()

    class Site(http.server.SimpleHTTPRequestHandler):
        def do_POST(self):
            reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    handler = functools.partial(Site, directory=Path("site").absolute())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile"]
        flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        url = f"http://127.0.0.1:{server.server_port}/"
        browser = subprocess.Popen(["chromium", *flags, url], start_new_session=True)
        try:
            found = reports.get(timeout=120)
        finally:
            os.killpg(browser.pid, signal.SIGKILL)
            browser.wait()
            server.shutdown()
    assert found == ["160 × 100 became 320 × 200", [20, 90, 160, 255], [250, 200, 40, 255]]
