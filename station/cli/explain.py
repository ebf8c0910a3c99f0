from pathlib import Path
from typing import Annotated, Any

import typer

from station.cli import shared
from station.errors import InputError


def explain(
    folder: Annotated[Path, typer.Argument(help="The recipe's training pictures, by grade.")],
    recipe: shared.Recipe,
    fruit: Annotated[Path | None, typer.Option(help="An image whose grade to explain.")] = None,
    out: shared.Report = None,
    mm_per_px: shared.MmPerPx = None,
    calibration: shared.Calibration = None,
    as_json: shared.AsJson = False,
) -> None:
    """Show what a recipe's model relies on, and why it graded one fruit as it did."""
    from station.config.calibration import choose_calibration
    from station.config.recipe import load_recipe
    from station.grading.judge import Judge
    from station.images.folder import Shot
    from station.lab.explain import Explainer
    from station.lab.pages import explain_page, why_fragment
    from station.vision.drawing import annotated

    judge = Judge(load_recipe(recipe))
    explainer = Explainer(
        judge, folder, choose_calibration(mm_per_px, calibration), shared.progress
    )
    result: dict[str, Any] = {"recipe": judge.recipe.name, "importance": explainer.importance()}
    fragment, rows = "", [(row["meaning"], f"{row['shap']:.4f}") for row in result["importance"]]
    if fruit:
        inspection, picture = explainer.camera.inspect(Shot(str(fruit.absolute()), 0, None))
        verdict = judge.judge([inspection.view])
        if picture is None or inspection.view.features is None:
            raise InputError(f"There is no grade to explain: {verdict.reason}.")
        why = explainer.fruit(inspection.view.features)
        result["fruit"] = {
            "file": str(fruit),
            "grade": verdict.grade,
            "reason": verdict.reason,
        } | why
        fragment = why_fragment(why, explainer, annotated(inspection, picture.frame, 320))
        rows = [(f"{m['meaning']}: {m['value']:.3g}", f"{m['push']:+.3f}") for m in why["movers"]]
        shared.note(f"{fruit} is {verdict.grade}: {verdict.reason}.")
    if out or not as_json:
        shared.write_report(out or Path("explain.html"), explain_page(result, explainer, fragment))
    if as_json:
        shared.print_json(result)
    else:
        print(shared.table(("feature", "push"), rows))
