"""Rebuild everything in `models/` from photographs."""
