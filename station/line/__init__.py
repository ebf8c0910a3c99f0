"""The controller: a state machine with no I/O and no clock of its own."""
