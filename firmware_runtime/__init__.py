"""Runs Relens's exported models patch by patch, with NumPy and onnxruntime alone."""
