"""Views to a Verdict: gather the model's opinion, the figures and the doubts, and decide."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from station.config.camera import Region
from station.config.recipe import OWN_KIND, Recipe
from station.errors import InputError
from station.grading.combine import combine, own_kinds_of
from station.grading.limits import breaches, colour_band, hinges_on, rules_of, size_class
from station.grading.model import SALEABLE, STRANGER, Model
from station.grading.policy import Opinion, decide
from station.grading.reasons import WHY_RECHECK, reason_for
from station.grading.verdict import GRADED, Doubt, Verdict
from station.grading.weighing import Weighing, Weight
from station.vision.compiled import Array
from station.vision.features import catalogue
from station.vision.first_use import compiling_ahead
from station.vision.measure import Measurer
from station.vision.optics import Optics
from station.vision.view import Flaw, Seen, Surface, View

_STRANGER = 0.5  # the probability from which an object is taken for some other thing
_NEIGHBOURS = 3  # views of a rolling fruit, of which two must agree
_OF_THE_PICTURE = [(flaw, Doubt(flaw)) for flaw in Flaw if flaw != Flaw.HIDDEN]


class Judge:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        with compiling_ahead():
            self.model = Model(recipe.model_path)
        metadata = self.model.metadata
        self._grades = list(recipe.grades)
        self.ranks = [self._rank_of(grade) for grade in metadata.grades]
        """The recipe's grade for each of the model's answers."""
        self._strangers = metadata.gate and metadata.grades[-1] == STRANGER
        self._rules = [rules_of(limits) for limits in recipe.grades.values()]
        textured = catalogue.needs_texture(metadata.inputs.features)
        self.measuring = Measurer(
            recipe.segmentation, metadata.scaled, None, metadata.skin, textured=textured
        )
        """How the model was taught to see, apart from any camera."""
        self._check_model(self.measuring.network_version)
        self.measured_as = self.measuring.version
        content = recipe.model_dump_json(exclude={"model"}) + self.model.version
        self.version = hashlib.sha256(content.encode()).hexdigest()[:8]

    def measurer(self, optics: Optics | None, region: Region | None = None) -> Measurer:
        """What measures a camera's frames the way that this recipe's model was taught."""
        recipe, metadata = self.recipe, self.model.metadata
        if optics is None and (metadata.scaled or recipe.needs_scale):
            why = "was trained with a scale" if metadata.scaled else "has limits in mm or g"
            raise InputError(
                f"Recipe {recipe.name} {why}, so it needs a scale. "
                "Give a calibration, or the scale in mm per pixel."
            )
        return replace(self.measuring, optics=optics, region=region)

    def judge(
        self,
        views: Sequence[View],
        surface: Surface | None = None,
        least_seen_pct: float = 0,
        weighing: Weighing | None = None,
    ) -> Verdict:
        """A rolling fruit's views are in order, and come with the `surface` that they make."""
        recipe = self.recipe
        for view in views:
            if view.seen != Seen.FRUIT:
                return Verdict.ungraded(Doubt(view.seen), view.problem or "no fruit in view")
            if view.measured_as != self.measured_as:
                return Verdict.ungraded(Doubt.WRONG_RECIPE, "a camera used another recipe")
        if not recipe.segmentation.clusters and any(view.touching for view in views):
            return Verdict.ungraded(Doubt.TOUCHING, WHY_RECHECK[Doubt.TOUCHING])

        vectors = np.array([view.features for view in views])
        chances, witnesses = self.model.probabilities(vectors), 1
        if surface and surface.figures and len(views) >= _NEIGHBOURS:
            chances, witnesses = _confirmed(chances), 2
        measurements = combine(views, recipe, surface)
        own_kinds = own_kinds_of(views, surface)
        probabilities = chances.tolist()
        opinion, odd_mm = self._opinion(probabilities), self._impossible_mm(views)
        estimate_g = measurements["weight_g"]
        weight = weighing.against(estimate_g) if weighing else Weight(estimate_g, None)
        measurements["weight_g"] = weight.grams
        figures = measurements | {OWN_KIND + kind: pct for kind, pct in own_kinds}
        if weight.doubt:  # so that a guess demotes no fruit
            figures["weight_g"] = None
        broken = [breaches(*pair, figures) for pair in zip(self._grades, self._rules, strict=True)]
        unfamiliar = self.model.is_strange(vectors, witnesses)
        doubts = self._doubts(views, probabilities, odd_mm is not None, unfamiliar)
        seen_pct = surface.seen_pct if surface else None
        doubts += [Doubt.NOT_TURNED] * (seen_pct is not None and seen_pct < least_seen_pct)
        decision = decide(recipe, opinion, [not each for each in broken], doubts)
        gate, rules = self.model.metadata.gate, self._rules[decision.rank]
        if weight.crowded or (weight.doubt and hinges_on("weight_g", rules, figures)):
            decision = decision._replace(doubt=decision.doubt or weight.doubt)
        shown = figures | {"widest_mm": odd_mm, "seen_pct": seen_pct, "expected_g": weight.grams}
        shown["net_g"] = weighing.net_g if weighing else None
        return Verdict(
            status=GRADED,
            reason=reason_for(recipe, decision, opinion, gate, rules, broken, shown),
            model_grade=self._grades[opinion.rank],
            confidence=opinion.confidence,
            grade=self._grades[decision.rank],
            size_class=size_class(recipe, measurements[recipe.size_figure]),
            colour_band=colour_band(recipe, measurements[recipe.colour_figure]),
            weighed=bool(weighing and not weight.doubt),
            estimate_g=estimate_g if weighing else None,
            weight_doubt=weight.doubt,
            own_kinds_pct=own_kinds,
            seen_pct=seen_pct,
            doubt=decision.doubt,
            **measurements,
        )

    def forest_rank(self, vectors: Array) -> int:
        """The model's grade alone, for stored feature vectors."""
        return self._opinion(self.model.probabilities(vectors).tolist()).rank

    def worst_view(self, vectors: Array) -> Array:
        """The feature vector that decides a fruit's grade. Its other side may be flawless."""
        expected_rank = self.model.probabilities(vectors) @ np.array(self.ranks)
        defects = vectors[:, catalogue.INDEX["defect_pct"]]
        return np.asarray(vectors[np.lexsort((defects, expected_rank.round(1)))[-1]])

    def _opinion(self, probabilities: list[list[float]]) -> Opinion:
        """The worst view's grade, and how sure it is that the fruit is just that.

        One view must show that grade, and no view may hide a worse one.
        """
        ranks = self.ranks[: len(self.ranks) - self._strangers]
        views = [list(zip(view, ranks, strict=False)) for view in probabilities]
        worst = max([max(view)[1] for view in views])
        shown, no_worse = 0.0, 1.0
        for view in views:
            total = sum([probability for probability, _ in view])
            shown = max(shown, sum([p for p, rank in view if rank == worst]) / total)
            no_worse = min(no_worse, sum([p for p, rank in view if rank <= worst]) / total)
        return Opinion(worst, min(shown, no_worse), self.model.metadata.gate and worst > 0)

    def _impossible_mm(self, views: Sequence[View]) -> float | None:
        least, most = self.recipe.possible_mm
        sizes = (view.value("widest_mm") for view in views)
        return next((mm for mm in sizes if mm is not None and not least <= mm <= most), None)

    def _doubts(
        self, views: Sequence[View], probabilities: list[list[float]], odd: bool, unfamiliar: bool
    ) -> list[Doubt]:
        """The gravest first: a fault of the picture explains whatever the model made of it."""
        flaws = {view.flaw for view in views}
        doubts = [Doubt.TOUCHING] * any(view.touching for view in views)
        doubts += [doubt for flaw, doubt in _OF_THE_PICTURE if flaw in flaws]
        stranger = self._strangers and max([view[-1] for view in probabilities]) > _STRANGER
        doubts += [Doubt.IMPOSSIBLE_SIZE] * odd + [Doubt.NOT_THIS_FRUIT] * stranger
        doubts += [Doubt.HIDDEN] * (Flaw.HIDDEN in flaws)
        doubts += [Doubt.UNFAMILIAR] * unfamiliar
        return doubts + [Doubt.CUT] * any(view.cut for view in views)

    def _rank_of(self, answer: str) -> int:
        if self.model.metadata.gate:
            return 0 if answer == SALEABLE else len(self._grades) - 1
        if (grade := self.recipe.model_grades.get(answer, answer)) not in self._grades:
            raise InputError(
                f"The model gives the grade {grade}, which recipe {self.recipe.name} lacks. "
                "Add it to the recipe's grades or model_grades, or run `station train`."
            )
        return self._grades.index(grade)

    def _check_model(self, network_version: str) -> None:
        metadata, recipe = self.model.metadata, self.recipe
        allowed = {feature.name for feature in catalogue.select(recipe.features, metadata.scaled)}
        if unlisted := [name for name in metadata.inputs.features if name not in allowed]:
            raise InputError(
                f"The model was built for other features than recipe {recipe.name} lists: it uses "
                f"{unlisted[0]}. Restore the list, or run `station train --features`."
            )
        if metadata.network not in (None, network_version):
            raise InputError(
                f"The model of recipe {recipe.name} was trained with another skin network. "
                "Train it again from its pictures with `station train`."
            )
        taught = metadata.skin.own_kinds if metadata.skin else ()
        for limits in recipe.grades.values():
            if unknown := [kind for kind in limits.max_pct_of or () if kind not in taught]:
                raise InputError(
                    f"Recipe {recipe.name} limits {unknown[0]}, which its model was not taught. "
                    f"It knows: {', '.join(taught) or 'none'}. Teach it with `train --masks`."
                )


def _confirmed(chances: Array) -> Array:
    """The median of each few views in a row. The worst of twenty would multiply false alarms."""
    windows = np.lib.stride_tricks.sliding_window_view(chances, _NEIGHBOURS, axis=0)
    return np.asarray(np.sort(windows)[..., _NEIGHBOURS // 2])
