"""Frames, and the plain operations on pixels that every stage uses."""
