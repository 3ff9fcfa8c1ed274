"""Trained tree ensembles, beside ONNX Runtime, the library that trained them, and lleaves."""
