"""Frame in, View out: find the fruit and measure it."""
