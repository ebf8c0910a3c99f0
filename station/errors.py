"""Errors meant for a person: each says what is wrong, where, and what to do."""


class StationError(Exception):
    """A failure while working. A command exits with status 1."""


class MissingExtraError(StationError):
    def __init__(self, library: str | None, extra: str = "lab") -> None:
        super().__init__(
            f"This needs {library}. In station's folder, run: pip install '.[{extra}]'"
        )


class InputError(StationError, ValueError):
    """A wrong call, config, recipe or model. A command exits with status 2."""


class StaleError(InputError):
    """The line has changed since the person looked."""
