"""The lab's account of a fruit's grade, where the lab and the training pictures are present."""

import functools
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from markupsafe import Markup

from station.errors import StationError
from station.grading.judge import Judge
from station.records.browse import Fruit, stored_features
from station.records.versions import Versions

type _Explain = Callable[[int, sqlite3.Connection], str]


class Explanations:
    def __init__(self, state_dir: Path, pictures: Path | None) -> None:
        self._versions, self._pictures = Versions(state_dir), pictures
        # Measuring the pictures takes a while, and no page should wait for that.
        self._pool = ThreadPoolExecutor(1, "explanations")
        self._loading: Callable[[int], Future[_Explain]] = functools.lru_cache(4)(
            lambda version: self._pool.submit(self._load, version)
        )

    def of(self, fruit: Fruit, db: sqlite3.Connection) -> str:
        """Markup, or plain text that says why there is none."""
        if not (self._pictures and fruit["version"] and fruit["model_grade"]):
            return ""
        if not (loading := self._loading(fruit["version"])).done():
            return "The model's reasons are being prepared. Load this page again in a minute."
        try:
            return loading.result()(fruit["id"], db)
        except (StationError, OSError) as error:
            return f"The model's reasons cannot be shown. {error}"

    def _load(self, version: int) -> _Explain:
        from station.lab.explain import Explainer
        from station.lab.pages import why_fragment

        assert self._pictures
        judge = Judge(self._versions.recipe(version))
        explainer = Explainer(judge, self._pictures)

        def explain(fruit_id: int, db: sqlite3.Connection) -> str:
            views = stored_features(db, fruit_id, judge.measured_as)
            if not views:
                return ""
            return Markup(
                why_fragment(explainer.fruit(judge.worst_view(np.array(views))), explainer)
            )

        return explain
