"""The running line: its processes, its loop and its control socket."""
