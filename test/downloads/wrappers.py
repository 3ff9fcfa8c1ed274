"""usage: wrappers.py ENGINE WRAPPER OUTPUT.npy

Runs a published wrapper, unmodified, with that module in the place of `onnxruntime`.
"""

import importlib
import sys

import numpy as np


def silero():
    import torch
    from silero_vad import load_silero_vad

    time = np.arange(32000) / 16000
    hum = sum(np.sin(2 * np.pi * 140 * k * time * (1 + time / 9)) / k for k in range(1, 20))
    audio = torch.tensor(0.2 * hum * np.sin(9 * time) ** 2, dtype=torch.float32)
    return load_silero_vad(onnx=True).audio_forward(audio, 16000).numpy()


def fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    texts = ["A compiler turns a model into a library.", "Short.", "Tiles stay in registers."]
    return np.stack(list(TextEmbedding(name).embed(texts)))


engine = sys.modules["onnxruntime"] = importlib.import_module(sys.argv[1])
calls, run = [], engine.InferenceSession.run
engine.InferenceSession.run = lambda *a, **k: calls.append(type(a[0])) or run(*a, **k)
np.save(sys.argv[3], {"silero": silero, "fastembed": fastembed}[sys.argv[2]]())
print(calls[0].__module__)
