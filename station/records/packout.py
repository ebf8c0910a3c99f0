"""What a lot's report says of its cartons, and of which weights were measured."""

import io
import sqlite3
from dataclasses import astuple, dataclass, fields

from station.records.gaps import when
from station.spreadsheet import row_writer


@dataclass(frozen=True, slots=True)
class Packed:
    carton: int
    outlet: str
    product: str
    count: int
    weight_kg: float
    weighed: int
    """How many of its fruit were weighed. The others' weights are estimates."""
    ending: str
    """Why it closed, or `open`."""
    unsure: bool
    """Whether it may hold more than this."""
    closed: str


def cartons_of(db: sqlite3.Connection, lot_id: int) -> list[Packed]:
    query = """SELECT id, outlet, product, count, round(weight_g / 1000, 3), weighed,
        coalesce(ending, 'open'), unsure, closed
        FROM cartons WHERE lot_id = ? AND (count OR unsure) ORDER BY id"""
    return [
        Packed(carton, outlet, product, count, kg, weighed, ending, bool(unsure), when(closed))
        for carton, outlet, product, count, kg, weighed, ending, unsure, closed in db.execute(
            query, (lot_id,)
        )
    ]


def about_weights(weighed: int, count: int) -> str:
    if not weighed:
        return "Weights are estimated from the pictures."
    if weighed == count:
        return "Every fruit was weighed."
    return f"{weighed} fruit were weighed, and the others' weights are estimated from the pictures."


def cartons_as_csv(lot: dict[str, object], cartons: list[Packed]) -> str:
    write = row_writer(stream := io.StringIO())
    write(("lot", "grower", "variety", *(field.name for field in fields(Packed))))
    for carton in cartons:
        write((lot["id"], lot["grower"], lot["variety"], *astuple(carton)))
    return "\ufeff" + stream.getvalue()
