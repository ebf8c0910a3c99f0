"""Views in, Verdict out: the forest, the limits and the reason."""
