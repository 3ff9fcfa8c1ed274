"""ONNX Runtime's exceptions, each of which is `Error` here."""

# Not a relative import, since this module may be loaded under ONNX Runtime's name.
from onnx_compile._native import Error

Fail = InvalidArgument = InvalidGraph = InvalidProtobuf = NoSuchFile = RuntimeException = Error
