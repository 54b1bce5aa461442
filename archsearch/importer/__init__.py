"""Turning an ONNX detector into a `Network` and its weights, and finding the files of the built-in ones."""
