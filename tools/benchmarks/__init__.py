"""Speed, memory and endurance. Each module says how to run it."""
