"""What people type, read as they meant it or not at all."""

import re
from collections.abc import Mapping
from datetime import date

from station.errors import InputError

MOST_LETTERS = 60
_NUMBER = re.compile(r"[-+]?([0-9]{1,9}([.,][0-9]{0,12})?|[.,][0-9]{1,12})")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")

Form = Mapping[str, str]


class FieldError(InputError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(problem)
        self.field = field


def number(form: Form, field: str, least: float = 0, most: float = 1e9) -> float | None:
    """None if it is blank. A decimal comma is as good as a point."""
    if not (typed := form.get(field, "").strip()):
        return None
    if not _NUMBER.fullmatch(typed):
        raise FieldError(field, f"“{typed[:20]}” is not a number. Type one such as 2.5 or 2,5.")
    if _THOUSANDS.fullmatch(typed):
        whole_number, decimal = typed.replace(",", ""), typed.replace(",", ".")
        raise FieldError(
            field, f"“{typed}” could be {whole_number} or {decimal}. Type one of those."
        )
    if not least <= (value := float(typed.replace(",", "."))) <= most:
        bound = f"at least {least:g}" if value < least else f"at most {most:g}"
        raise FieldError(field, f"{value:g} is out of range. It must be {bound}.")
    return value


def needed(form: Form, field: str, least: float = 0, most: float = 1e9) -> float:
    if (value := number(form, field, least, most)) is None:
        raise FieldError(field, "This needs a number.")
    return value


def whole(form: Form, field: str) -> int | None:
    if not (typed := form.get(field, "").strip()):
        return None
    if not re.fullmatch("[0-9]{1,15}", typed):
        raise FieldError(field, f"“{typed[:20]}” is not a whole number.")
    return int(typed)


def name(form: Form, field: str) -> str:
    typed = " ".join(form.get(field, "").split())
    if not 0 < len(typed) <= MOST_LETTERS or not typed.isprintable():
        raise FieldError(field, f"Type a name of up to {MOST_LETTERS} letters.")
    return typed


def day(form: Form, field: str) -> date | None:
    if not (typed := form.get(field, "").strip()):
        return None
    try:
        if 1970 < (found := date.fromisoformat(typed)).year < 3000:
            return found
    except ValueError:
        pass
    raise FieldError(field, f"“{typed[:20]}” is not a date, such as 2026-03-31.")


def shown(value: float | None) -> str:
    """As a field holds it, so that `number` reads it back."""
    return "" if value is None else f"{value:.12f}".rstrip("0").rstrip(".")
