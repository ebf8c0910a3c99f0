import numpy as np

from station.learn import fitting
from station.learn.dataset import Dataset
from station.vision.features import catalogue


def test_a_grade_with_one_view_is_learned_but_gets_no_blend():
    vectors = np.random.default_rng(0).random((21, len(catalogue.INDEX)), np.float32)
    rows = [(vector, n // 10, n) for n, vector in enumerate(vectors)]
    data = Dataset.of_vectors(["premium", "first", "reject"], rows)
    fitted = fitting.fit(data, np.arange(21), catalogue.select(["colour"], scaled=False), 0)
    assert list(fitted.inputs.blends) == ["colour of first fruit"]
    assert fitted.known.tolist() == [0, 1, 2]
