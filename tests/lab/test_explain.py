import json

import numpy as np
import pytest
from scipy.special import softmax

from station import Grader
from station.config.line import Console, load_line
from station.console.app import make_app
from station.lab.explain import Explainer
from station.vision.features.catalogue import FEATURES, INDEX
from tests.service.lane import example, lane
from tests.support import eventually, inspect, marked, photo, save, station, write_graded


@pytest.fixture(scope="module")
def three_grades(tmp_path_factory):
    return write_graded(
        tmp_path_factory.mktemp("three"), {"premium": 0, "first": 3, "reject": 20}, each=10
    )


@pytest.mark.parametrize("folder", ["graded_folder", "three_grades"])
@pytest.mark.parametrize("model", ["forest", "xgboost", "lightgbm", "logistic"])
def test_contributions_add_up_to_the_deployed_models_score(request, tmp_path, model, folder):
    folder, features = request.getfixturevalue(folder), "defects,texture"
    options = (
        "--recipe",
        "apple",
        "--model",
        model,
        "--features",
        features,
        "--out",
        tmp_path / "mine",
    )
    assert station("train", folder, *options).status == 0
    grader = Grader.load(tmp_path / "mine")
    attribution, model = Explainer(grader.judge, folder).attribution, grader.judge.model
    vectors = np.array([inspect(grader, marked(pct)).view.features for pct in (0, 1.5, 9, 30)])
    scores = attribution.base + attribution(vectors).sum(axis=1)
    if attribution.unit == "log-odds":
        scores = softmax(scores / (2 if scores.shape[1] == 2 else 1), axis=1)
    assert scores == pytest.approx(model.votes(model.inputs(vectors)), abs=1e-4)


def test_defect_features_rank_first_where_only_defects_set_the_grade(three_grades, tmp_path):
    assert (
        station("train", three_grades, "--recipe", "apple", "--out", tmp_path / "mine").status == 0
    )
    image = save(tmp_path / "fruit.png", photo(marked(22)))
    options = (
        "--recipe",
        tmp_path / "mine",
        "--fruit",
        image,
        "--json",
        "--out",
        tmp_path / "why.html",
    )
    result = json.loads(station("explain", three_grades, *options).out)
    assert {FEATURES[INDEX[row["feature"]]].group for row in result["importance"][:2]} == {
        "defects"
    }
    assert (result["fruit"]["model_grade"], result["fruit"]["nearest"][0]["grade"]) == (
        "reject",
        "reject",
    )
    assert (tmp_path / "why.html").read_text().count('src="data:image/') == 7


def test_the_consoles_fruit_page_explains_the_grade_too(graded_folder):
    with lane(
        example() | {"simulation": {"rate_per_s": 3, "pictures": str(graded_folder)}}
    ) as line:
        line.launch().ask("start")
        client = make_app(
            load_line(line.path), Console(training_pictures=graded_folder)
        ).test_client()
        page = eventually(
            lambda: "Why the model finds it" in (text := client.get("/fruit/2").text) and text
        )
    assert "how spoilt the whole fruit looks" in page
