"""Stand-ins for the belt, the board, the cameras and the fruit."""
