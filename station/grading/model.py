"""An exported model: an ONNX classifier, and everything stored with it in the same file."""

import hashlib
from pathlib import Path

import numpy as np
import onnxruntime
from pydantic import BaseModel, ConfigDict, ValidationError

from station.errors import InputError
from station.vision.compiled import Array, Floats, kernel
from station.vision.features import catalogue
from station.vision.networks import open_session
from station.vision.skin.taught import TaughtSkin

FORMAT = 2
METADATA_KEY = "station"
INPUT, OUTPUT = "inputs", "probabilities"
SALEABLE, SPOILT, STRANGER = "saleable", "spoilt", "stranger"
_RETRAIN = "Train it again from its pictures with `station train`."
_CLIP = 4.0  # standard deviations: one wild feature must not decide a blend
_VOTE_FLOOR = 0.002  # keeps a grade with no votes possible when confidence is calibrated


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Inputs(_Stored):
    """How a View's features become the classifier's inputs."""

    features: list[str]
    fill: list[float]
    """Stands in for what a view could not measure, such as the shape of a cut fruit."""
    centre: list[float]
    spread: list[float]
    blends: dict[str, list[float]]
    """Further inputs, each a weighted sum of the standardised features."""


class Familiar(_Stored):
    """What some of the training fruit looked like."""

    features: list[str]
    steps: list[float]
    """For each feature, the difference that counts as a distance of 1."""
    examples: list[list[float]]
    """In steps."""
    limit: float
    """A view farther than this from every example is some other object."""


class Metadata(_Stored):
    format: int = FORMAT
    feature_version: int = catalogue.VERSION
    kind: str = "forest"
    scaled: bool
    grades: list[str]
    """In the order of the classifier's outputs."""
    gate: bool = False
    """If set, it gives no grade. It tells SALEABLE from SPOILT, and perhaps from a STRANGER."""
    network: str | None = None
    """The checksum of the skin network, if the model depends on that very one."""
    skin: TaughtSkin | None = None
    inputs: Inputs
    sharpening: float
    """The power to which votes are raised so that they become probabilities."""
    familiar: list[Familiar]
    """A view is unfamiliar if it is so to all of these."""
    probes: list[list[float]]
    probe_votes: list[list[float]]


class _Versions(BaseModel):
    format: int
    feature_version: int


class InputMaker:
    """`Inputs` at work, for training and grading alike."""

    def __init__(self, inputs: Inputs) -> None:
        self.names = [*inputs.features, *inputs.blends]
        self._columns = np.array([catalogue.INDEX[name] for name in inputs.features])
        self._fill, self._centre, self._spread = map(
            np.array, (inputs.fill, inputs.centre, inputs.spread)
        )
        self._blends = np.array(list(inputs.blends.values())).reshape(-1, len(self._columns))

    def scores(self, vectors: Array) -> Floats:
        """The model's features of (n, all features) `vectors`, in standard deviations."""
        each = np.eye(len(self._columns))
        return _inputs(vectors, self._columns, self._fill, self._centre, self._spread, each)[
            :, len(each) :
        ]

    def __call__(self, vectors: Array) -> Floats:
        return _inputs(vectors, self._columns, self._fill, self._centre, self._spread, self._blends)


@kernel
def _inputs(
    vectors: Array, columns: Array, fill: Array, centre: Array, spread: Array, blends: Array
) -> Floats:
    inputs = np.empty((len(vectors), len(columns) + len(blends)), np.float32)
    scores = np.empty(len(columns))
    for row, vector in enumerate(vectors):
        for k, column in enumerate(columns):
            inputs[row, k] = fill[k] if np.isnan(vector[column]) else vector[column]
            scores[k] = min(max((inputs[row, k] - centre[k]) / spread[k], -_CLIP), _CLIP)
        for b in range(len(blends)):
            total = 0.0
            for k in range(len(columns)):
                total += blends[b, k] * scores[k]
            inputs[row, len(columns) + b] = total
    return inputs


def is_share(feature: str) -> bool:
    """Shares are compared by their square roots, or a rare colour's would swamp the rest."""
    return feature.endswith("_pct")


class Strangeness:
    """The RMS distance, in steps, from each view to the nearest training example."""

    def __init__(self, familiar: Familiar) -> None:
        self.limit = familiar.limit
        self._columns = np.array([catalogue.INDEX[name] for name in familiar.features])
        self._rooted = np.array([is_share(name) for name in familiar.features])
        self._steps = np.array(familiar.steps)
        self._examples = np.ascontiguousarray(np.array(familiar.examples, np.float32).T)

    def __call__(self, vectors: Array) -> Array:
        return _nearest(vectors, self._columns, self._rooted, self._steps, self._examples)


@kernel
def _nearest(vectors: Array, columns: Array, rooted: Array, steps: Array, examples: Array) -> Array:
    distances = np.empty(len(vectors))
    for row, vector in enumerate(vectors):
        squares, known = np.zeros(examples.shape[1], np.float32), 0
        for k, column in enumerate(columns):
            if not np.isnan(vector[column]):
                known += 1
                at = np.float32(
                    (np.sqrt(vector[column]) if rooted[k] else vector[column]) / steps[k]
                )
                for i in range(len(squares)):
                    squares[i] += (examples[k, i] - at) ** 2
        least = np.float32(np.inf)
        for i in range(len(squares)):
            least = min(least, squares[i])
        distances[row] = np.sqrt(least / known)
    return distances


@kernel
def calibrated(votes: Array, sharpening: float) -> Array:
    chances = np.empty(votes.shape)
    for row in range(len(votes)):
        total = 0.0
        for k in range(votes.shape[1]):
            chances[row, k] = (max(float(votes[row, k]), 0.0) + _VOTE_FLOOR) ** sharpening
            total += chances[row, k]
        for k in range(votes.shape[1]):
            chances[row, k] /= total
    return chances


class Model:
    def __init__(self, path: Path) -> None:
        """Load a model, and refuse it unless it answers its probes as it did when trained."""
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check the recipe's `model`.") from None
        try:
            self._session = open_session(content)
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(f"{path} is damaged, or is not an ONNX model. {_RETRAIN}") from error
        self.version = hashlib.sha256(content).hexdigest()[:8]
        self.metadata = _metadata(path, self._session)
        self.inputs = InputMaker(self.metadata.inputs)
        self.strangeness = [Strangeness(familiar) for familiar in self.metadata.familiar]
        probes = np.array(self.metadata.probes, np.float32)
        self._warm_up()
        if not np.allclose(self.votes(probes), self.metadata.probe_votes, atol=1e-3):
            raise InputError(
                f"{path} does not answer as it did when it was trained. Either the file is damaged "
                f"or onnxruntime {onnxruntime.__version__} is at fault: restore the file, or "
                "install another onnxruntime."
            )

    def _warm_up(self) -> None:
        unmeasured = np.full((1, len(catalogue.FEATURES)), np.nan, np.float32)
        self.probabilities(unmeasured)
        self.is_strange(unmeasured)

    def votes(self, inputs: Floats) -> Array:
        """(n, grades) shares of the forest's vote."""
        votes: Array = self._session.run([OUTPUT], {INPUT: inputs})[0]
        return votes

    def probabilities(self, vectors: Array) -> Array:
        return calibrated(self.votes(self.inputs(vectors)), self.metadata.sharpening)

    def is_strange(self, vectors: Array, least: int = 1) -> bool:
        """Whether `least` views are unlike all of the training fruit."""
        for row in range(len(vectors) if self.strangeness else 0):
            least -= all(
                test(vectors[row : row + 1]).item() > test.limit for test in self.strangeness
            )
            if not least:
                return True
        return False


def _metadata(path: Path, session: onnxruntime.InferenceSession) -> Metadata:
    text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "")
    try:
        versions = _Versions.model_validate_json(text)
        if versions.format > FORMAT:
            raise InputError(f"{path} was made by a newer release. Upgrade station.")
        metadata = Metadata.model_validate_json(text)
    except ValidationError:
        raise InputError(f"{path} was not made by station. {_RETRAIN}") from None
    if metadata.feature_version == 1:
        metadata = _for_features_2(metadata)
    used = {*metadata.inputs.features, *(name for f in metadata.familiar for name in f.features)}
    unknown = used - catalogue.INDEX.keys()
    if unknown or metadata.feature_version != catalogue.VERSION:
        which = ", ".join(sorted(unknown)) or f"version {metadata.feature_version}"
        raise InputError(
            f"{path} was built for other features ({which}); this release measures version "
            f"{catalogue.VERSION}. {_RETRAIN}"
        )
    return metadata


def _for_features_2(metadata: Metadata) -> Metadata:
    """Set 2 keeps each name and meaning of set 1, but the skin network now finds the defects.

    A forest's splits on them still hold. Their fine differences between fruit do not, so they no
    longer count towards strangeness.
    """

    def without_defects(familiar: Familiar) -> Familiar:
        kept = [i for i, name in enumerate(familiar.features) if not name.startswith("defect_")]
        return Familiar(
            features=[familiar.features[i] for i in kept],
            steps=[familiar.steps[i] for i in kept],
            examples=[[example[i] for i in kept] for example in familiar.examples],
            limit=familiar.limit,
        )

    familiar = [without_defects(each) for each in metadata.familiar]
    return metadata.model_copy(update={"feature_version": 2, "familiar": familiar})
