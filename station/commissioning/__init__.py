"""What a technician does once: calibrate, check the set-up, and jog the motors."""
