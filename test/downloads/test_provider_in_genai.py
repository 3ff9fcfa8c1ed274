"""onnxruntime-genai generates with the provider."""

from pathlib import Path

from huggingface_hub import cached_assets_path

from environments import NO_TELEMETRY
from generation import model
from onnx_compile import provider

SCRIPT = """import json, sys, onnxruntime_genai as genai
folder, name, library = sys.argv[1:]
genai.register_execution_provider_library(name, library)
for uses_provider in False, True:
    config = genai.Config(folder)
    if uses_provider:
        options = {"session_options": {"session.disable_cpu_ep_fallback": "1"}}
        config.overlay(json.dumps({"model": {"decoder": options}}))
        config.append_provider(name)
    model = genai.Model(config)
    tokenizer, parameters = genai.Tokenizer(model), genai.GeneratorParams(model)
    parameters.set_search_options(max_length=20, do_sample=False)
    generator = genai.Generator(model, parameters)
    generator.append_tokens(tokenizer.encode("Monday, Tuesday, Wednesday,"))
    for _ in range(6):
        generator.generate_next_token()
    print(tokenizer.decode(generator.get_sequence(0)))
"""


def test_it_takes_the_whole_model_and_writes_the_same_text(environment_with):
    venv = environment_with(
        cached_assets_path("onnx-compile", "genai"), "onnxruntime-genai==0.18.0"
    )
    variables = [f"{name}={value}" for name, value in NO_TELEMETRY.items()]
    arguments = model.build(), provider.NAME, provider.LIBRARY
    theirs, ours = venv.run(*variables, "python", "-c", SCRIPT, *arguments).splitlines()
    assert ours == theirs and "Thursday, Friday" in ours
    assert list(Path("cache").glob("*/model.so"))
