"""Training. Nothing here is imported while sorting."""
