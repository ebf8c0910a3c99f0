"""Fruit that turn under one camera: find them all, and lay each one's views on one map."""
