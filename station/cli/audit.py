from pathlib import Path

from station.cli import shared


def audit(
    folder: shared.Labelled,
    recipe: shared.Recipe,
    out: shared.Report = None,
    grades: shared.Grades = None,
    mm_per_px: shared.MmPerPx = None,
    calibration: shared.Calibration = None,
    seed: shared.Seed = 0,
    as_json: shared.AsJson = False,
) -> None:
    """Look for copies, telltale backgrounds, wrong labels and sensitivity to the light."""
    from station.lab import audit as lab
    from station.lab.pages import audit_page

    result = lab.audit(
        shared.lesson(folder, recipe, grades, mm_per_px, calibration, seed, name="study"),
        shared.progress,
    )
    if out or not as_json:
        shared.write_report(out or Path("audit.html"), audit_page(result, folder))
    if as_json:
        shared.print_json(result)
    else:
        print("\n".join(finding["text"] for finding in result["findings"]) or "Nothing was found.")
