"""Draw the manual's pictures from rendered fruit."""
