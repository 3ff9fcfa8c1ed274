"""RegexFullMatch, Tokenizer, StringSplit and StringNormalizer."""

import sys
import unicodedata
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from harness import build, compiled, ints, library, peer, refusal
from piping import arrays_like, emulate

TEXTS = [
    "",
    " ",
    "Hello, World! It's 9:30.",
    "  two  spaces,,and\ta tab\nthen a line ",
    "Größe ΣΊΣΥΦΟΣ naïve 日本語 😀😀 x",
    "aaab aaa ab_ba b",
    "zero\0byte",
]


def strings(*texts):
    return np.array(texts, object)


def model_of(op, each, shape=("n",), outputs="y"):
    """A node on `x` for each set of attributes."""
    domain = "com.microsoft" if op == "Tokenizer" else ""
    nodes = [
        helper.make_node(op, ["x"], [f"{y}{i}" for y in outputs], f"n{i}", domain=domain, **given)
        for i, given in enumerate(each)
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.STRING, shape)
    results = [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output]
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "g", [x], results)
    return helper.make_model(graph, ir_version=10, opset_imports=opsets)


def matcher(*patterns, shape=("n",)):
    return model_of("RegexFullMatch", [{"pattern": pattern} for pattern in patterns], shape)


def tokenizer(*each, shape=("n",)):
    usual = {"mark": 0, "mincharnum": 1, "pad_value": "#"}
    return model_of("Tokenizer", [usual | given for given in each], shape)


def normalizer(*each, shape=("n",)):
    return model_of("StringNormalizer", each, shape)


def results(session, x):
    return [(y.shape, y.tolist()) for y in session.run(None, {"x": x})]


def values(model, *texts):
    return [y for _, y in results(compiled(model), strings(*texts))]


def agree(model, *inputs):
    ours, theirs = compiled(model), peer(model)
    for x in inputs:
        assert results(ours, x) == results(theirs, x)


def random_pattern(rng, depth=2):
    """It never matches the empty string, where ONNX Runtime's separators read out of bounds."""
    atoms = [*"aabbé語 .", r"\w", r"\S", "[^a]", r"\pL", "(?i:É)", r"\n"]
    text = str(rng.choice(["", "", "", "^", r"\b", "(?m:^)", r"\B"]))
    for i in range(rng.integers(1, 4)):
        group = depth > 0 and rng.random() < 0.3
        text += f"({random_pattern(rng, depth - 1)})" if group else rng.choice(atoms)
        text += rng.choice(["", "", "+", "{1,2}", "+?"] + ["*", "?", "*?"] * (i > 0))
    text += rng.choice(["", "", "", "$", r"\b", "(?m:$)"])
    return f"{text}|{random_pattern(rng, depth)}" if rng.random() < 0.3 else text


def random_texts(rng, longest):
    letters = [*"aaaabbéÉ語 \n_"]
    return strings(*("".join(rng.choice(letters, rng.integers(longest))) for _ in range(200)))


def test_full_matches():
    patterns = ["", r"\s*", r"(?i)hello.*", r"(?s).*\bline\b.*", r"[^\x00]*", r".*\p{Han}{3} \S+ x"]
    grid = strings(*TEXTS[1:]).reshape(2, 3)
    agree(matcher(*patterns, shape=("n", "m")), grid, grid[:0], strings("")[None])
    agree(matcher("a|ab", shape=()), np.array("ab", object))


def test_random_patterns_match_fully_as_in_the_peer():
    rng = np.random.default_rng(1)
    agree(matcher(*(random_pattern(rng) for _ in range(60))), random_texts(rng, 5))


def test_a_pattern_whose_dfa_explodes():
    rng = np.random.default_rng(2)
    x = strings(*("".join(rng.choice([*"ab"], n)) for n in range(80)), "c" + "ab" * 40 + "a")
    agree(matcher("(a|b)*a(a|b){30}"), x)
    agree(tokenizer({"tokenexp": "(a|b)*a(a|b){30}"}, {"separators": ["[ab]*a[ab]{20}b"]}), x)


def test_a_long_list_of_words():
    rng = np.random.default_rng(3)
    words = ["".join(rng.choice([*"abcdefgh語"], 6)) for _ in range(5000)]
    agree(matcher("|".join(words[:4000])), strings(*words))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a(b", "RE2 does not accept a regular expression: missing ): a(b"),
        (r"(a)\1", r"invalid escape sequence: \1"),
        (r"(?u)\w+", "invalid perl operator: (?u"),
        (b"\xff", "invalid UTF-8"),
        ("(a{100}){11}", "invalid repetition size"),
        (r"a\C", r"has \C, which can match a part of a character"),
        ("a" * 100_001, "has 100,001 bytes, and the limit is 100,000"),
        ("(" + "a" * 101 + "){1000}", "more than 100,000 characters and operators"),
        ("(" * 1001 + ")" * 1001, "groups more than 1000 deep"),
        ("a" + "*(?i)" * 9, "more than 8 repetitions in a row"),
        ("".join(f"[^{chr(0x10000 + i)}]" for i in range(1001)), "1,000 different classes"),
    ],
    ids=range(11),
)
def test_patterns_that_are_refused(pattern, message):
    refused = refusal(matcher(pattern))
    assert "node 'n0' (RegexFullMatch" in refused
    assert message in refused


def test_tokens():
    kinds = [
        {"tokenexp": "[a-zA-Z0-9_]+"},
        {"tokenexp": r"\pL+", "mincharnum": 3, "pad_value": ""},
        {"tokenexp": "a|ab|a*?b", "mark": 1},
        {"tokenexp": r"\w*"},
        {"tokenexp": "."},
        {"tokenexp": "nowhere", "mark": 1},
        {"separators": [""], "mark": 1, "pad_value": "é"},
        {"separators": [" ", "[.]", ",", r"\s+"]},
        {"separators": [" ", "^a", "b$"], "mincharnum": 2, "mark": 1},
        {"separators": [","], "tokenexp": "a"},
    ]
    agree(tokenizer(*kinds), strings(*TEXTS), strings(""))
    agree(tokenizer(*kinds, shape=("n", "m")), strings(*TEXTS[1:]).reshape(3, 2))


def test_random_patterns_give_the_peers_tokens():
    rng = np.random.default_rng(4)
    kinds = [{"tokenexp": f"(?:{random_pattern(rng)})", "mincharnum": 1 + i % 3} for i in range(30)]
    kinds += [{"separators": [random_pattern(rng), random_pattern(rng)]} for _ in range(20)]
    agree(tokenizer(*kinds), random_texts(rng, 30))


def test_random_patterns_give_the_peers_tokens_once_the_nfa_has_taken_over():
    rng = np.random.default_rng(5)
    patterns = [f"(?:{random_pattern(rng)})|-+=" for _ in range(20)]
    kinds = [{"tokenexp": p} for p in patterns[:10]] + [{"separators": [p]} for p in patterns[10:]]
    agree(tokenizer(*kinds), "-" * 100 + random_texts(rng, 30))


def test_an_empty_separator_takes_the_character_after_it():
    assert values(tokenizer({"separators": [r"\b"]}), "abc de") == [[["bc", "e"]]]


def test_no_strings_have_no_tokens():
    session = compiled(tokenizer({"tokenexp": "a", "mark": 1}, {"separators": [" "]}))
    assert results(session, strings()) == [((0, 0), [])] * 2


def test_searches_that_would_read_a_text_again_and_again():
    """In quadratic time, each would take hours."""
    n = 2_000_000
    kinds = [{"tokenexp": "a*b|a"}, {"tokenexp": "a+", "mincharnum": n + 1}]
    model = tokenizer(*kinds, {"separators": ["a*b|a"]})
    ones, none, rest = compiled(model).run(None, {"x": strings("a" * n + "c" * n)})
    assert (ones.shape, set(ones.flat), none.size) == ((1, n), {"a"}, 0)
    assert rest.tolist() == [["c" * n]]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (tokenizer({}), "it needs separators or a tokenexp"),
        (tokenizer({"tokenexp": "a", "mincharnum": 0}), "mincharnum is 0, but must be positive"),
        (tokenizer({"tokenexp": ".", "mincharnum": 2}), "but each token is one character"),
        (tokenizer({"separators": [" ", "?"]}), "no argument for repetition operator: ?"),
        (tokenizer({"tokenexp": "a"}, shape=(1, 1, 1)), "must have 1 or 2 axes"),
        (normalizer({}, shape=(2, 3)), "shape [2, 3], but must have [C] or [1, C]"),
        (normalizer({"case_change_action": "TITLE"}), "are NONE, LOWER, UPPER"),
        (normalizer({"stopwords": [b"\xe8"]}), "a stop word is not valid UTF-8"),
        (
            normalizer({"case_change_action": "LOWER", "locale": "Turkish_Turkey.1254"}),
            "locale 'Turkish_Turkey.1254' is not a name such as",
        ),
    ],
)
def test_attributes_that_are_refused(model, message):
    assert message in refusal(model)


def test_splits():
    kinds = [
        {**delimiter, **most}
        for delimiter in ({}, {"delimiter": ""}, *({"delimiter": d} for d in (",", "aa", "😀")))
        for most in ({}, {"maxsplit": 0}, {"maxsplit": 2})
    ]
    x = strings(*(" ".join(text.split("\t")).replace("\n", ",") for text in TEXTS), ",")
    model = model_of("StringSplit", kinds, ("n", "m"), "yz")
    agree(model, x.reshape(4, 2), x[None, :1], x[None, :0])


def test_white_space_is_pythons():
    text = "".join(chr(c) + "x" for c in range(1, 0x3100))
    parts, count = values(model_of("StringSplit", [{}], outputs="yz"), text)
    assert (parts, count) == ([text.split()], [len(text.split())])


def test_stop_words():
    words = ["the", "ÉTÉ", "k", "s", "σ", ""]
    kinds = [
        {"case_change_action": action, "is_case_sensitive": exact, "locale": "C.UTF-8", **stop}
        for action in ("NONE", "LOWER", "UPPER")
        for exact in (0, 1)
        for stop in ({}, {"stopwords": words}, {"stopwords": words[:1]})
    ]
    mixed = strings("The", "the", "été", "ÉTÉ", "\u212a", "\u017f", "ς", "Σ", "", "the end", "ß")
    agree(normalizer(*kinds), mixed, strings("the", "the"), strings("x"))
    agree(normalizer(*kinds, shape=(1, "n")), mixed[None], strings("the")[None])
    assert values(normalizer(*kinds[:8])) == [[]] * 8


@pytest.mark.parametrize("action", ["LOWER", "UPPER"])
def test_the_case_of_every_character(action):
    """C.UTF-8 has the cases of en_US.UTF-8, as far as the system's Unicode goes."""
    text = "".join(
        c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c) != "Cs"
    )
    [[ours]] = values(normalizer({"case_change_action": action}), text)
    local = normalizer({"case_change_action": action, "locale": "C.UTF-8"})
    [(_, [theirs])] = results(peer(local), strings(text))
    differences = [(c, a) for c, a, b in zip(text, ours, theirs, strict=True) if a != b]
    assert all("Cn" in map(unicodedata.category, pair) for pair in differences)
    assert len(differences) < 200


def test_locales():
    def change(action, *locales):
        kinds = [{"case_change_action": action, "locale": locale} for locale in locales]
        return {y for [y] in values(normalizer(*kinds), "Iiİ\u0131Éé")}

    turkic = "tr_TR.UTF-8", "tr-TR", "tr", "az_AZ", "tt_RU@iqtelif"
    others = "", "en_US", "de_DE.UTF-8", "C.utf8", "tt_RU", "az_IR", "trv"
    assert change("LOWER", *turkic) == {"\u0131ii\u0131éé"}
    assert change("UPPER", *turkic) == {"IİİIÉÉ"}
    assert change("LOWER", *others) == {"iii\u0131éé"}
    assert change("UPPER", *others) == {"IIİIÉÉ"}
    assert change("UPPER", "C", "POSIX") == {"IIİ\u0131Éé"}
    turkish = normalizer({"stopwords": ["ILIK"], "locale": "tr_TR"})
    assert values(turkish, "\u0131l\u0131k", "ilik") == [["ilik"]]


def test_a_model_has_only_the_tables_that_it_needs():
    def size(model):
        return Path(library(model)).stat().st_size

    plain = size(matcher("[a-z]+"))
    assert size(matcher(r"\pL+")) > plain + 20_000
    exact = size(normalizer({"stopwords": ["a"], "is_case_sensitive": 1}))
    assert size(normalizer({"stopwords": ["a"]})) > exact + 10_000


def test_on_aarch64():
    body = """
        texts = Gather(all, x)
        lower = StringNormalizer<case_change_action="LOWER", stopwords=[" "], locale="C.UTF-8">
            (texts)
        words = com.microsoft.Tokenizer<mark=0, mincharnum=2, pad_value="#", tokenexp="[^ ]+">
            (lower)
        rests = com.microsoft.Tokenizer<mark=1, mincharnum=1, pad_value="", separators=["a*b|a"]>
            (lower)
        parts, y = StringSplit<delimiter="aa">(lower)
        all_tokens = Concat<axis=1>(words, rests, parts)
        z = RegexFullMatch<pattern="größe|(?:σ.*)|.*a.{30}|c+">(all_tokens)
    """
    texts = strings(*TEXTS[:-1], "a" * 99 + "cc" + "ab" * 40)
    model, feed = build("int64[n] x", body, "y, z", opset=20, all=texts), {"x": ints(*range(7))}
    expected = peer(model).run(None, feed)
    done = emulate(library(model, "--target", "aarch64-linux-gnu"), feed)
    assert [y.tolist() for y in arrays_like(expected, done)] == [y.tolist() for y in expected]
