"""Writing fitted models as ONNX."""
