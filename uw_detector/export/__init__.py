"""From trained weights to ONNX files, in float and in int8."""
