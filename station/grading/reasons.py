"""Why a fruit got its grade, in a grower's words, with the very figures that decided it."""

from collections.abc import Mapping, Sequence

from station.config.recipe import Recipe
from station.grading.limits import Rule, decimals_for
from station.grading.policy import Decision, Opinion
from station.grading.verdict import Doubt

WHY_RECHECK = {
    Doubt.TOUCHING: "it touches another fruit",
    Doubt.SEVERAL: "two fruit are in view, and neither is plainly the one aimed at",
    Doubt.TOO_DARK: "the picture is far too dark",
    Doubt.BURNT_OUT: "the picture is burnt out",
    Doubt.OUT_OF_FOCUS: "the picture is out of focus",
    Doubt.FLAT: "it is flat and even, as no fruit is",
    Doubt.HIDDEN: "too much of what is in view is not fruit",
    Doubt.NOT_THIS_FRUIT: "it does not look like this recipe's fruit",
    Doubt.IMPOSSIBLE_SIZE: "it is {widest_mm:.0f} mm across, outside {least:g} to {most:g} mm",
    Doubt.UNFAMILIAR: "it is unlike the fruit that the model was trained on",
    Doubt.LOW_CONFIDENCE: "the recipe needs {confidence:.0%} confidence",
    Doubt.OUT_OF_LIMITS: "no grade allows it",
    Doubt.CUT: "the edge of the view cuts it",
    Doubt.NOT_TURNED: "it turned so little that only {seen_pct:.0f}% of its skin was seen",
    Doubt.NO_WEIGHT: "its cup gave no weight",
    Doubt.WEIGHT_AT_ODDS: "its cup weighs {net_g:.0f} g, and it looks like {expected_g:.0f} g",
}


def reason_for(
    recipe: Recipe,
    decision: Decision,
    opinion: Opinion,
    gate: bool,
    rules: Sequence[Rule],
    broken: Sequence[list[str]],
    figures: Mapping[str, float | None],
) -> str:
    """`rules` are those of the grade given, and `broken` has each grade's breaches."""
    rank, grades = decision.rank, list(recipe.grades)
    reasons = list(broken[rank] or (broken[rank - 1] if rank else ()))
    if not reasons and not rank:
        reasons = _kept(rules, grades[0], figures)
    if rank == opinion.rank or decision.doubt == Doubt.LOW_CONFIDENCE:
        looks = (
            ("spoilt" if opinion.spoilt else "saleable") if gate else f"like {grades[opinion.rank]}"
        )
        reasons.append(f"it looks {looks} ({int(opinion.confidence * 100)}% sure)")
    if decision.doubt:
        least, most = recipe.possible_mm
        why = WHY_RECHECK[decision.doubt].format(
            **figures, least=least, most=most, confidence=recipe.min_confidence
        )
        reasons.append(f"recheck: {why}")
    return "; ".join(reasons)


def _kept(rules: Sequence[Rule], grade: str, figures: Mapping[str, float | None]) -> list[str]:
    """The best grade has no breach to report, so it gives its defects against their limit."""
    for bound in (bound for rule in rules for bound in rule):
        value = figures[bound.measurement]
        if bound.measurement.startswith("defect_") and value is not None:
            return [bound.explain(value, grade)]
    defect_pct = figures["defect_pct"] or 0
    return [f"defects cover {defect_pct:.{decimals_for(defect_pct)}f}%"]
