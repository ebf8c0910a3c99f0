"""Reproduce every figure in docs/accuracy.md."""
