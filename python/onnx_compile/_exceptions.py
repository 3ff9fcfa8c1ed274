"""The package's exceptions. Those below `Error` have ONNX Runtime's names."""


class Error(RuntimeError):
    """A model that cannot be compiled or loaded, or a failed call."""

    __module__ = "onnx_compile"


class Fail(Error):
    """A failure that has no exception of its own, such as a call that was terminated."""


class InvalidArgument(Error, ValueError):
    """An input, a name or an option that is not valid."""


class NoSuchFile(Error):
    """The model's file does not exist."""


class InvalidProtobuf(Error):
    """The file is not a model."""


class InvalidGraph(Error):
    pass


class NotImplemented(Error):
    pass


class RuntimeException(Error):
    pass


class CompilationError(InvalidGraph, NotImplemented, Fail):
    """The compiler refuses the model. ONNX Runtime raises one of the bases, by the operator."""


class ComputationError(InvalidArgument, RuntimeException, Fail):
    """A node cannot be computed for these inputs. ONNX Runtime raises one of the bases."""
