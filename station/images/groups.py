"""groups.csv, which names the images that show the same fruit."""

import csv
import re
import unicodedata
from pathlib import Path, PureWindowsPath

from station.errors import InputError

GROUPS_FILE = "groups.csv"
MAX_BYTES = 200_000_000

_FAILED_FORMULA = re.compile(r"#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|SPILL!|VALUE!)|Err:\d+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_NO_GROUP = frozenset({"nan", "n/a", "null", "-", "?"})


def path_key(name: str) -> str:
    """A relative path, as the same text whichever system wrote it."""
    text = name.encode(errors="surrogateescape").decode(errors="surrogateescape")  # in any locale
    return unicodedata.normalize("NFC", PureWindowsPath(text.strip()).as_posix())


def read_table(
    path: Path, columns: tuple[str, ...], optional: tuple[str, ...] = ()
) -> list[tuple[int, list[str]]]:
    """The line number and the named cells of each row of a CSV file, as a spreadsheet saves it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB. Is it the right file?")
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        for start, line in enumerate(lines[:20]):
            for delimiter in ",;\t|":
                header = [_cell(c).lower() for c in next(csv.reader([line], delimiter=delimiter))]
                if all(header.count(column) == 1 for column in columns):
                    rows = csv.reader(
                        lines[start + 1 :], delimiter=delimiter, skipinitialspace=True
                    )
                    table = [(start + 1 + rows.line_num, list(map(_cell, row))) for row in rows]
                    return _named_cells(path, table, header, columns, optional)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError, csv.Error:
        raise InputError(f"{path} is not CSV text in UTF-8. Save it as 'CSV UTF-8'.") from None
    raise InputError(
        f"{path} needs a header row with these columns, once each: {', '.join(columns)}."
    )


def read_groups(path: Path) -> dict[str, str]:
    """Each file's group, by `path_key`."""
    groups: dict[str, str] = {}
    for line, (file, group) in read_table(path, ("file", "group")):
        if group.lower() in _NO_GROUP:
            raise InputError(
                f"{path}:{line}: the group {group} would make one fruit of all the files that have "
                "none. Give this file a group, or remove its row."
            )
        if groups.setdefault(path_key(file), group) != group:
            raise InputError(f"{path}:{line}: {file} is already in another group. Keep one row.")
    return groups


def _cell(text: str) -> str:
    return text.strip().strip("\u200b\0")


def _value(cell: str, column: str, place: str) -> str:
    """A file's name stays as it is, to be found by. Other text that looks alike becomes alike."""
    if _FAILED_FORMULA.fullmatch(cell):
        raise InputError(f"{place}: {column} is the spreadsheet error {cell}. Mend its formula.")
    if column == "file":
        return cell
    if _CONTROL.search(cell):
        raise InputError(
            f"{place}: {column} is {cell!r:.60}, with a line break or a control character. "
            "Type it again, and close every quote."
        )
    return unicodedata.normalize("NFKC", cell)


def _named_cells(
    path: Path,
    table: list[tuple[int, list[str]]],
    header: list[str],
    columns: tuple[str, ...],
    optional: tuple[str, ...],
) -> list[tuple[int, list[str]]]:
    rows = []
    for line, row in table:
        if not any(row) or [cell.lower() for cell in row] == header:
            continue
        cells = [(row + [""] * len(header))[header.index(column)] for column in columns]
        for column, cell in zip(columns, cells, strict=True):
            if not cell and column not in optional:
                raise InputError(f"{path}:{line}: {column} is empty. Fill it in.")
        if any(row[len(header) :]):
            raise InputError(f"{path}:{line}: there are more cells than columns. Quote the commas.")
        named = zip(cells, columns, strict=True)
        rows.append((line, [_value(cell, column, f"{path}:{line}") for cell, column in named]))
    return rows
