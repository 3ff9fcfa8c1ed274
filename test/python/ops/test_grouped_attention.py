"""What GroupQueryAttention has beyond its plain form, and SparseAttention."""

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from test_attention import GROUPED, PROMPTS, STEPS, TABLES, model_for, step

import onnx_compile
from harness import assert_same, build, compiled, declare, peer, random, refusal

PLAIN = "q, k, v, pk, pv, last, total"
SLIDING = f"{GROUPED}, sliding_window_cache = 1, local_window_size = 3"
OUTPUTS = "y, keys, values"
SINKS = {"sinks": np.float32([-1, 0, 2, 9])}


def resident(tokens, capacity, window=3):
    gap = capacity - window + 1
    return tokens if tokens <= capacity else tokens - gap * -(-(tokens - capacity) // gap)


def specified(results, feed, slides):
    """Zeros in place of the padding's results, and of the caches' rows that are not in use."""
    y, *caches = (np.array(x) for x in results[:3])
    for sample, tokens in enumerate(feed["last"] + 1):
        y[sample, feed["chunks"][sample] if "chunks" in feed else y.shape[1] :] = 0
        for cache in caches:
            cache[sample, :, resident(tokens, cache.shape[2]) if slides else tokens :] = 0
    return [y, *caches, *results[3:]]


def run_in_place(session, feed, package=onnxruntime):
    """Each past is bound as its present too."""
    binding = session.io_binding()
    values = {name: package.OrtValue.ortvalue_from_numpy(x.copy()) for name, x in feed.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output("y")
    binding.bind_ortvalue_output("keys", values["pk"])
    binding.bind_ortvalue_output("values", values["pv"])
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


def check_specified(node, feeds, outputs=OUTPUTS, **weights):
    model, feeds = model_for(node, feeds, outputs, **weights)
    sessions, slides = (compiled(model), peer(model)), "sliding" in node
    for feed in feeds:
        results = [session.run(None, feed) for session in sessions]
        if slides:
            results.insert(0, run_in_place(sessions[0], feed, onnx_compile))
        *ours, wanted = (specified(own, feed, slides) for own in results)
        for got in ours:
            assert_same(got, wanted, 2e-5, [1.0] * len(wanted))


@pytest.mark.parametrize(
    ("attributes", "more"),
    [("smooth_softmax = 1", ""), ("local_window_size = 2", ', "", "", "", bias, sinks')],
)
def test_sinks(attributes, more):
    check_specified(f"{GROUPED}, {attributes}>({PLAIN}{more})", PROMPTS + STEPS, **SINKS)


@pytest.mark.parametrize("stage", [1, 2])
def test_scores(stage):
    form = f"qk_output = {stage}, local_window_size = 3, softcap = 2.0, smooth_softmax = 1"
    node = f'{GROUPED}, {form}>({PLAIN}, "", "", "", bias)'
    check_specified(node, PROMPTS + STEPS, f"{OUTPUTS}, scores")


SLIDES = [
    step([1, 1], 2, 5, 2),
    step([12, 12], 13, 3, 13),
    step([4, 5, 6, 7, 8, 0], 1, 5, 9),
    step([9], 1, 3, 10),
    step([8], 4, 5, 9),
    step([14], 9, 4, 15),
]


def test_a_sliding_cache():
    node = f'{SLIDING}, do_rotary = 1>({PLAIN}, cos, sin, "", bias, sinks)'
    check_specified(node, SLIDES, **TABLES, **SINKS)


def test_a_sliding_cache_from_nothing_gives_what_a_whole_one_does():
    model, _ = model_for(f"{GROUPED}, local_window_size = 3>({PLAIN})", PROMPTS + STEPS, OUTPUTS)
    whole = peer(model)
    model, _ = model_for(f"{SLIDING}>({PLAIN})", PROMPTS + STEPS, OUTPUTS)
    session, text = compiled(model), step([0], 400, 0, 400)
    feed = {name: np.array(text[name]) for name in ("q", "k", "v", "pk", "pv", "total")}
    (wanted,), first = whole.run(["y"], feed | {"last": np.int32([399])}), 0
    for count in [2, 60, *[1] * 80, 255, 3]:
        end = first + count
        feed |= {name: text[name][:, first:end] for name in "qkv"}
        feed |= {"last": np.int32([end - 1]), "total": np.array(end, np.int32)}
        y, feed["pk"], feed["pv"] = session.run(None, feed)
        assert_same([y], [wanted[:, first:end]], 2e-5, [1.0])
        first = end
    padded = {name: np.array(PROMPTS[0][name]) for name in feed}
    assert_same(session.run(["y"], padded), whole.run(["y"], padded), 2e-5, [1.0])
    with pytest.raises(onnx_compile.Error, match="2 rows cannot hold a window of 3"):
        session.run(None, feed | {"pk": feed["pk"][:, :, :2], "pv": feed["pv"][:, :, :2]})


@pytest.mark.parametrize("start", [GROUPED, SLIDING], ids=["whole", "sliding"])
def test_padded_chunks(start):
    feeds = [
        step([4, 2, 1], 3, 7, 7) | {"chunks": np.int32([3, 1, 0])},
        step([1, 6], 1, 9, 12) | {"chunks": np.int32([0, 1])},
        step([5, 0], 6, 4, 6) | {"chunks": np.int32([6, 1])},
    ]
    unused = ', ""' * 7
    check_specified(f"{start}, do_rotary = 1>({PLAIN}, cos, sin{unused}, chunks)", feeds, **TABLES)


@pytest.mark.parametrize(
    ("start", "bits", "kind"), [(SLIDING, 8, "PER_TENSOR"), (GROUPED, 4, "PER_CHANNEL")]
)
def test_a_quantized_cache(start, bits, kind):
    def quantized(feed):
        codes = random(2, *feed["pk"].shape[:3], 2 * bits, dtype=np.int8 if bits == 8 else np.uint8)
        return feed | {"pk": codes[0], "pv": codes[1]}

    scales = (1 + abs(random(2, 1, 2, 1, 16))) / 2 ** (bits - 1)
    ks, vs = scales if kind == "PER_CHANNEL" else scales.ravel()[:2, None]
    form = f'k_quant_type = "{kind}", v_quant_type = "{kind}", kv_cache_bit_width = {bits}'
    feeds = map(quantized, SLIDES if start == SLIDING else PROMPTS + STEPS)
    check_specified(f'{start}, {form}>({PLAIN}, "", "", "", "", "", ks, vs)', feeds, ks=ks, vs=vs)


def test_norms_and_a_cache_of_small_floats():
    def normalized(x, weights, epsilon):
        heads = x.reshape(*x.shape[:2], -1, 16)
        return (heads / np.sqrt((heads**2).mean(-1, keepdims=True) + epsilon) * weights).reshape(
            x.shape
        )

    def stored(x):
        return (x * 4).astype(ml_dtypes.float8_e4m3fn)

    weights = {"qn": random(16), "kn": random(16)[::-1], "s": np.float32([0.25])}
    form = 'k_quant_type = "PER_TENSOR", v_quant_type = "PER_TENSOR", k_norm_epsilon = 0.5'
    unused = ', ""' * 5
    plain, (feed,) = model_for(f"{GROUPED}>({PLAIN})", STEPS[2:3], OUTPUTS)
    feed |= {name: stored(feed[name]) for name in ("pk", "pv")}
    model, _ = model_for(
        f"{GROUPED}, {form}>({PLAIN}{unused}, s, s, qn, kn)", [feed], OUTPUTS, **weights
    )
    y, *caches = compiled(model).run(None, feed)
    feed |= {"q": normalized(feed["q"], weights["qn"], 1e-6), "v": stored(feed["v"])}
    feed["k"] = stored(normalized(feed["k"], weights["kn"], 0.5))
    feed |= {name: np.float32(feed[name]) / 4 for name in ("k", "v", "pk", "pv")}
    assert_same([y, *(np.float32(x) / 4 for x in caches)], peer(plain).run(None, feed), 2e-5)


def test_sparse_attention():
    layouts = {
        "starts": np.int32([[0, 1, 3, 5, 8], [0, 1, 2, 5, 7]]),
        "columns": np.int32([[0, 0, 1, 1, 2, 1, 2, 3], [0, 1, 0, 1, 2, 0, 3, -1]]),
    }
    tables = {"cos": random(64, 8), "sin": random(64, 8)[::-1]}
    form = "num_heads = 4, kv_num_heads = 2, sparse_block_size = 16, do_rotary = 1"
    inputs = "q, k, v, pk, pv, starts, columns, total, ends, cos, sin"
    node = f"com.microsoft.SparseAttention<{form}>({inputs})"
    feeds = [step([59, 59], 60, 64, 60), step([50, 17], 1, 64, 51), step([3], 1, 64, 4)]
    feeds = [feed | {"ends": feed["last"] + 1} for feed in feeds]
    model, feeds = model_for(node, feeds, OUTPUTS, **layouts, **tables)
    session, reference = compiled(model), peer(model)
    for feed in feeds:
        # ONNX Runtime mixes up the heads of a sample that is shorter than the total.
        samples = (
            {k: x[[i]] if x.ndim else x for k, x in feed.items()} for i in range(len(feed["q"]))
        )
        samples = (one | {"total": one["ends"].reshape(())} for one in samples)
        alone = zip(*(run_in_place(reference, sample) for sample in samples), strict=True)
        got, wanted = (
            specified(results, {"last": feed["ends"] - 1}, slides=False)
            for results in (session.run(None, feed), list(map(np.concatenate, alone)))
        )
        assert_same(got, wanted, 2e-5, [1.0] * 3)


@pytest.mark.parametrize(
    ("attributes", "inputs", "message"),
    [
        ("sliding_window_cache = 1", {}, "needs a local_window_size"),
        ("causal = 0", {16: "one"}, "query_seqlens needs causal attention"),
        ("causal = 1", {16: "last"}, "query_seqlens has the value 2, which is not from 0 to 1"),
        ("causal = 1", {11: "s"}, "head_sink"),
        ("causal = 1", {12: "s"}, "has a scale, but k_quant_type is NONE"),
        ('k_quant_type = "PER_TENSOR"', {12: "s"}, "a quantized cache has type f32"),
        ("causal = 1", {14: "s"}, "a norm's weight"),
    ],
)
def test_refusals(attributes, inputs, message):
    arrays = declare(q=random(1, 1, 64), k=random(1, 1, 32), c=random(1, 2, 2, 16))
    weights = {"last": np.int32([2]), "n": np.int32(3), "one": np.int32([1]), "s": random(1)}
    more = ", ".join(inputs.get(number, '""') for number in range(7, 17))
    node = f"y = {GROUPED}, {attributes}>(q, k, k, c, c, last, n, {more})"
    assert message in refusal(build(arrays, node, **weights))
