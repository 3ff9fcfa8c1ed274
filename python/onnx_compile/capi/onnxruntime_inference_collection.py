"""Where ONNX Runtime defines its classes, and so where some programs import them from."""

from .._binding import IOBinding
from .._devices import OrtDevice
from .._ort_value import OrtValue
from .._session import InferenceSession

Session = InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtDevice", "OrtValue", "Session"]
