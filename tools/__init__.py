"""Benchmarks, the model build and the accuracy figures."""
