"""Cameras, the motor board and the serial protocol."""
