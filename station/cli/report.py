import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from station.cli import shared
from station.errors import InputError


def report(
    config: shared.Config,
    lot: Annotated[
        int | None,
        typer.Option(min=0, max=2**62, help="The latest by default; 0 for fruit in none."),
    ] = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="A .csv or .html file.")] = None,
    cartons: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A CSV file for the lot's cartons.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Report a lot's pack-out by grade and size."""
    from station.config.line import load_line
    from station.files import write_whole
    from station.records import report as reports
    from station.records.database import connect
    from station.records.packout import cartons_as_csv
    from station.records.versions import Versions

    formats = {".csv": reports.as_csv, ".html": reports.as_html}
    if out and out.suffix.lower() not in formats:
        raise InputError("--out must end in .csv or .html.")
    state_dir = load_line(config).state_dir
    with contextlib.closing(connect(state_dir)) as db:
        lot = reports.latest_lot(db) if lot is None else lot
        made = reports.lot_report(db, lot, Versions(state_dir))
    if out:
        write_whole(out, formats[out.suffix.lower()](made).encode())
    if cartons:
        write_whole(cartons, cartons_as_csv(made.lot, made.cartons).encode())
    if as_json:
        content: dict[str, Any] = asdict(made) | {"count": made.count}
        del content["grades"]
        for key in ("thinned", "cartons", "on_belt"):
            if not content[key]:
                del content[key]
        if {used.name for used in made.recipes} <= {made.lot["recipe"]}:
            del content["recipes"]
        for line in () if any(line.weighed for line in made.lines) else content["lines"]:
            del line["weighed"]
        shared.print_json(content)
        return
    notes = [f"{n.count} by {n.name}, version {n.version}" for n in made.recipes]
    notes += [f"Not final: {made.on_belt} more are on the belt."] * bool(made.on_belt)
    print(f"Lot {made.lot['id']}: {made.count} fruit", *notes, *made.gaps, *made.thinned, sep="\n")
    rows = [(n.outlet, n.grade, n.size_class, n.count, n.weight_kg or "") for n in made.lines]
    print(
        shared.table(("outlet", "grade", "size", "fruit", "kg"), rows), made.about_weights, sep="\n"
    )
    if packed := [
        (c.carton, c.outlet, c.product, f"{c.count}{'+' * c.unsure}", c.weight_kg, c.ending)
        for c in made.cartons
    ]:
        print(f"\n{shared.table(('carton', 'outlet', 'product', 'fruit', 'kg', 'ending'), packed)}")
