"""Views to a Verdict: the worse of the forest's grade and what the limits allow."""

import hashlib
from collections.abc import Sequence

import numpy as np

from station.config.recipe import Recipe
from station.errors import InputError
from station.grading.combine import Figures, combine
from station.grading.limits import breaches, rules_of, size_class
from station.grading.model import Model
from station.grading.verdict import GRADED, Doubt, Verdict
from station.vision.compiled import Array
from station.vision.features import catalogue
from station.vision.measure import Measurer
from station.vision.optics import Optics
from station.vision.view import Seen, View

_TOUCHING = "it touches another fruit"


class Judge:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.model = Model(recipe.model_path)
        self._grades = list(recipe.grades)
        self._model_grades = [recipe.model_grades.get(g, g) for g in self.model.metadata.grades]
        self._check_model()
        self.ranks = [self._grades.index(grade) for grade in self._model_grades]
        self._rules = [rules_of(limits) for limits in recipe.grades.values()]
        self._needs_scale = recipe.needs_scale
        self._reject = recipe.reject_grade
        self.measured_as = Measurer(recipe.segmentation, self.model.metadata.scaled, None).version
        content = recipe.model_dump_json(exclude={"model"}) + self.model.version
        self.version = hashlib.sha256(content.encode()).hexdigest()[:8]

    def measurer(self, optics: Optics | None) -> Measurer:
        """What measures a camera's frames the way that this recipe's model was taught."""
        if self.model.metadata.scaled and optics is None:
            raise InputError(
                f"The model of recipe {self.recipe.name} was trained with a scale, and needs one. "
                "Give a calibration, or the scale in mm per pixel."
            )
        return Measurer(self.recipe.segmentation, self.model.metadata.scaled, optics)

    def judge(self, views: Sequence[View]) -> Verdict:
        for view in views:
            if view.seen != Seen.FRUIT:
                return Verdict.ungraded(Doubt(view.seen), view.problem or "no fruit in view")
            if view.measured_as != self.measured_as:
                return Verdict.ungraded(Doubt.WRONG_RECIPE, "a camera used another recipe")
        vectors = np.array([view.features for view in views])
        probabilities = self.model.probabilities(vectors).tolist()
        model_rank, confidence = self._forest(probabilities)
        model_grade = self._grades[model_rank]
        touching = any(view.touching for view in views)
        if touching and not self.recipe.segmentation.clusters:
            return Verdict.ungraded(Doubt.TOUCHING, _TOUCHING)

        figures = combine(views, self.recipe)
        broken = [breaches(*pair, figures) for pair in zip(self._grades, self._rules, strict=True)]
        last = len(self._grades) - 1
        rank = next((i for i in range(model_rank, last) if not broken[i]), last)
        grade = self._grades[rank]
        reasons = self._reasons(rank, model_rank, confidence, broken, figures)

        rejected = grade == self._reject
        # When the limits alone reject a fruit, the forest's doubts cannot save it.
        forest_decides = not (rejected and all(broken[:last]))
        doubt, why = None, ""
        if touching:
            doubt, why = Doubt.TOUCHING, _TOUCHING
        elif broken[rank]:
            doubt, why = Doubt.OUT_OF_LIMITS, "no grade allows it"
        elif forest_decides and self.model.is_strange(vectors, probabilities):
            doubt, why = Doubt.UNFAMILIAR, "it is unlike the fruit that the model was trained on"
        elif forest_decides and confidence < self.recipe.min_confidence:
            doubt = Doubt.LOW_CONFIDENCE
            why = f"the recipe needs {self.recipe.min_confidence:.0%} confidence"
        elif not rejected and any(view.cut for view in views):
            doubt, why = Doubt.CUT, "the frame's edge cuts it"
        return Verdict(
            status=GRADED,
            reason="; ".join([*reasons, f"recheck: {why}"] if doubt else reasons),
            model_grade=model_grade,
            confidence=confidence,
            grade=grade,
            size_class=size_class(self.recipe, figures["diameter_mm"]),
            doubt=doubt,
            **figures,
        )

    def forest_rank(self, vectors: Array) -> int:
        """The forest's grade alone, for stored feature vectors."""
        return self._forest(self.model.probabilities(vectors).tolist())[0]

    def worst_view(self, vectors: Array) -> Array:
        """The feature vector that decides a fruit's grade. Its other side may be flawless."""
        expected_rank = self.model.probabilities(vectors) @ np.array(self.ranks)
        defects = vectors[:, catalogue.INDEX["defect_pct"]]
        return np.asarray(vectors[np.lexsort((defects, expected_rank.round(1)))[-1]])

    def _forest(self, probabilities: list[list[float]]) -> tuple[int, float]:
        """The worst view's grade, as a rank, and how sure it is that the fruit is just that.

        One view must show that grade, and no view may hide a worse one.
        """
        worst = max([max(zip(view, self.ranks, strict=True))[1] for view in probabilities])
        shown, no_worse = 0.0, 1.0
        for view in probabilities:
            at_most = 0.0
            for probability, rank in zip(view, self.ranks, strict=True):
                at_most += probability * (rank <= worst)
                shown = max(shown, probability * (rank == worst))
            no_worse = min(no_worse, at_most)
        return worst, min(shown, no_worse)

    def _reasons(
        self,
        rank: int,
        model_rank: int,
        confidence: float,
        broken: list[list[str]],
        figures: Figures,
    ) -> list[str]:
        reasons = broken[rank] or (broken[rank - 1] if rank else [])
        if not reasons or confidence < self.recipe.min_confidence:
            sure = f"{int(confidence * 100)}% sure"
            kind, grade = self.model.metadata.kind, self._grades[model_rank]
            defects = [] if reasons else [f"defects cover {figures['defect_pct']:.1f}%"]
            reasons = [*reasons, f"the {kind} finds it {grade} ({sure})", *defects]
        if self._needs_scale and figures["defect_mm2"] is None:
            reasons = [*reasons, "limits in mm and g not applied: no calibration"]
        return reasons

    def _check_model(self) -> None:
        metadata, recipe = self.model.metadata, self.recipe
        if unknown := [grade for grade in self._model_grades if grade not in recipe.grades]:
            raise InputError(
                f"The model gives the grade {unknown[0]}, which recipe {recipe.name} lacks. "
                "Add it to the recipe's grades or model_grades, or run `station train`."
            )
        allowed = {feature.name for feature in catalogue.select(recipe.features, metadata.scaled)}
        if unlisted := [name for name in metadata.inputs.features if name not in allowed]:
            raise InputError(
                f"The model was built for other features than recipe {recipe.name} lists: it uses "
                f"{unlisted[0]}. Restore the list, or run `station train --features`."
            )
