"""Where the fruit is: its outline, and its crop."""
