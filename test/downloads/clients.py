"""usage: clients.py ENGINE CLIENT MODEL OUTPUT.json [DECODER.so]

Runs optimum or sentence-transformers, unmodified, with that module in the place of `onnxruntime`.
"""

import importlib
import json
import sys

import numpy as np

TEXTS = ["A compiler turns a model into a library, and", "The house is"]


def generate(kind, inputs, **options):
    """The tokens, greedy and with beams, first without I/O binding and then with it."""
    model, tokens = kind.from_pretrained(folder, **options), []
    for binds in (False, True):
        if decoder:
            model.decoder.initialize_ort_attributes(engine.InferenceSession(decoder[0]))
        model.use_io_binding = binds
        for beams in (1, 3):
            settings = {"num_beams": beams, "min_new_tokens": 12, "max_new_tokens": 12}
            tokens.append(model.generate(**inputs, **settings, do_sample=False).tolist())
    return tokens


def tokenize(texts, **options):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder, **options)(
        texts, padding=True, return_tensors="pt"
    )


def causal():
    from optimum.onnxruntime import ORTModelForCausalLM

    return generate(ORTModelForCausalLM, tokenize(TEXTS, padding_side="left"))


def translation():
    from optimum.onnxruntime import ORTModelForSeq2SeqLM

    inputs = tokenize([f"translate English to German: {text}" for text in TEXTS])
    return generate(ORTModelForSeq2SeqLM, inputs, use_merged=True)


def speech():
    from optimum.onnxruntime import ORTModelForSpeechSeq2Seq
    from transformers import AutoFeatureExtractor

    time = np.arange(32000) / 16000
    hum = sum(np.sin(2 * np.pi * 140 * k * time * (1 + time / 9)) / k for k in range(1, 20))
    extract = AutoFeatureExtractor.from_pretrained(folder)
    inputs = extract(0.2 * hum * np.sin(9 * time) ** 2, sampling_rate=16000, return_tensors="pt")
    return generate(ORTModelForSpeechSeq2Seq, inputs, use_merged=True)


def embedding():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(folder, backend="onnx").encode(TEXTS).tolist()


def record(method):
    run = getattr(engine.InferenceSession, method)

    def recording(session, *arguments, **keywords):
        calls.add((type(session).__module__.split(".")[0], method, session._model_path))
        return run(session, *arguments, **keywords)

    setattr(engine.InferenceSession, method, recording)


name, client, folder, output, *decoder = sys.argv[1:]
engine = sys.modules["onnxruntime"] = importlib.import_module(name)
calls = set()
record("run")
record("run_with_iobinding")
results = {f.__name__: f for f in (causal, translation, speech, embedding)}[client]()
with open(output, "w") as file:
    json.dump([results, sorted(calls)], file)
