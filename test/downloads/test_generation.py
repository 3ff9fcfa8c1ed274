"""A trained language model at 4 bits: its perplexity, and the examples that generate with it."""

import pydoc_data.topics
import runpy
import signal
import subprocess
import sys

import jinja2
import numpy as np
import pytest
from huggingface_hub import cached_assets_path

from generation import model
from generation.decoders import STATE_FLAGS, PlainCalls, State
from harness import ROOT, tool

CHAT = ROOT / "examples/chat.py"
TEXT = " ".join(" ".join(pydoc_data.topics.topics[t] for t in ("execmodel", "types")).split())
TOKENS = 2000


@pytest.fixture(scope="module")
def chat_python(environment_with):
    folder = cached_assets_path("onnx-compile", "chat")
    return environment_with(folder, "tokenizers==1.0.1", "numpy", "ml_dtypes").bin / "python"


@pytest.fixture(scope="module")
def example(chat_python):
    """The names that the chat example defines."""
    [packages] = chat_python.parents[1].glob("lib/python*/site-packages")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [*sys.path, str(packages)])
        return runpy.run_path(CHAT)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The library and the tokenizer."""
    library = tmp_path_factory.mktemp("generation") / "smollm.so"
    tool("onnx-compile", model.build() / "model.onnx", "-o", library, *STATE_FLAGS)
    return str(library), str(model.build() / "tokenizer.json")


@pytest.fixture(scope="module")
def tokenizer(example):
    return example["Tokenizer"].from_file(str(model.build() / "tokenizer.json")).compile()


def perplexity(decoder, tokens, step):
    """Of all but the first token, when each call is given `step` tokens."""
    losses = []
    for start in range(0, len(tokens) - 1, step):
        rows = decoder.append(tokens[start : start + step], start)[0]
        for logits, token in zip(rows, tokens[start + 1 :], strict=False):
            losses.append(
                np.log(np.exp(logits - logits.max()).sum()) + logits.max() - logits[token]
            )
    assert len(losses) == len(tokens) - 1
    return np.exp(np.mean(losses, dtype=float))


def test_perplexity_is_the_peers(tokenizer, capsys):
    folder, tokens = model.build(all_logits=True), np.int32(tokenizer.encode(TEXT).ids[:TOKENS])
    assert len(tokens) == TOKENS
    theirs = perplexity(PlainCalls("onnxruntime", folder, 0), tokens, TOKENS)
    prompt = perplexity(PlainCalls("onnx_compile", folder, 0), tokens, TOKENS)
    steps = perplexity(State(folder, 0), tokens, 1)
    with capsys.disabled():
        print(
            f"\nperplexity: ONNX Runtime {theirs:.3f}, one prompt {prompt:.3f}, state {steps:.3f}"
        )
    assert theirs < 50
    assert [prompt, steps] == pytest.approx([theirs, theirs], rel=0.01)


def test_chat_remembers_the_turn_before(chat_python, files):
    questions = "What is the capital of France?\nWhich river flows through that city?\n"
    command = [chat_python, CHAT, *files, "--temperature", "0"]
    _, first, second, _ = subprocess.check_output(command, input=questions, text=True).split("> ")
    assert "Paris" in first and "Seine" in second


def test_chat_goes_on_after_ctrl_c(chat_python, files):
    command = [chat_python, CHAT, *files, "--temperature", "0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        print("Write a long story about a dragon.", file=process.stdin, flush=True)
        process.stdout.read(20)
        process.send_signal(signal.SIGINT)
        print("What is the capital of France?", file=process.stdin)
        process.stdin.close()
        assert "Paris" in process.stdout.read().split("[stopped]")[1]
    assert process.returncode == 0


def test_chat_follows_the_models_template(example, files, tokenizer):
    chat, messages = example["Chat"](*files, 2048, 0), []
    for question in "Say hello in Chinese: 你好 🙂", "Repeat this: 你好 🙂":
        messages.append({"role": "user", "content": question})
        messages.append({"role": "assistant", "content": "".join(chat.answer(question))})
    template = jinja2.Template((model.build() / "chat_template.jinja").read_text())
    text = tokenizer.decode(chat.tokens(), skip_special_tokens=False)
    assert text + "<|im_end|>\n" == template.render(messages=messages)
    assert not messages[-1]["content"].isascii()


def test_chat_forgets_old_turns_when_its_context_is_full(example, files):
    full, fresh = (example["Chat"](*files, 80, 0) for _ in range(2))
    assert "".join(full.answer("Write a long story about a dragon.")).endswith("is full]")
    with pytest.raises(OverflowError):
        next(full.answer("word " * 80))
    question = "What is the capital of France?"
    assert "Paris" in "".join(full.answer(question))
    assert "Paris" in "".join(fresh.answer(question))
    assert len(full.turns) == 1


def test_the_c_example_continues_a_text(files, tokenizer):
    prompt = tokenizer.encode("One, two, three, four,").ids
    output = tool("generate", files[0], "4", *map(str, prompt))
    assert tokenizer.decode([int(line) for line in output.split()]) == " five, six,"
