"""Where code for ONNX Runtime looks for its exceptions."""
