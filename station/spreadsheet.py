"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterable
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def row_writer(stream: TextIO) -> Callable[[Iterable[object]], None]:
    """Text that a spreadsheet would run as a formula gets an apostrophe first. None is empty."""
    writer = csv.writer(stream)

    def write(row: Iterable[object]) -> None:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
            for cell in row
        )

    return write
