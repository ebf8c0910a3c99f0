"""Teach a recipe its own fruit, light and carrier: a new last layer for the skin network.

Sound examples show what is not a defect. The same fruit with defects painted on show what is.
The network's own layer learned from real defects too, so it gives way only as far as it must.
"""

import itertools
import statistics
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from station.errors import InputError
from station.images.camera import FolderCamera
from station.images.folder import Shot
from station.learn import painting
from station.learn.examples import Example, values_in
from station.learn.last_layer import Layers, halfway, own_layers
from station.learn.masks import Masks
from station.parallel import in_parallel
from station.vision.compiled import Array
from station.vision.finding.outline import POINTS
from station.vision.measure import Inspection, Measurer
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from station.vision.skin.network import CELLS, NEUTRAL, Gains, chances_of
from station.vision.skin.taught import TaughtSkin, cell_inputs
from station.vision.view import Flaw

MOST_PICTURES = 200
FEW_MISJUDGED = 0.05
"""Of the sound examples: so few may well have real marks, and are no cause to teach."""
_MANY_MISJUDGED = 0.5  # from here on, the network's own opinion of this fruit is worth nothing
_SPECK_PCT = 0.25  # half of what the shipped recipes allow their best grade
_PLAINLY_BARE = 0.9  # the share of an outline that is taken for no fruit
_VARIANTS = 1000
_CELLS_OF_A_KIND = 24  # from each variant; of sound skin, three times as many
_HIDDEN = 32
_EPOCHS = 14
_NEVER = -30.0  # the log-odds of a kind that no example shows
UNSURE = 255
_BRUSHES = (*painting.DECAY, *painting.MARKS, painting.stain, painting.stain, painting.browning)
# Gains for red and for blue are tried in these steps, in natural logs.
_CASTS = np.linspace(-0.6, 0.6, 7)
_CAST_PICTURES = 8
_CAST_COST = 0.1  # of the skin wrongly taken for a defect, that a log of 1 must save to be chosen


@dataclass(frozen=True)
class Pictures:
    sound: Sequence[Shot]
    bare: Sequence[Shot] = ()
    """Of the carrier with no fruit."""
    others: Sequence[Shot] = ()
    """These count only where they have a mask."""


def teach_skin(
    pictures: Pictures, camera: FolderCamera, folder: Path | None, seed: int
) -> TaughtSkin:
    """`camera` measures with the shipped network alone, and `folder` holds any masks."""
    masks, every = Masks.read(folder) if folder else None, [*pictures.sound, *pictures.others]
    masked = dict.fromkeys(shot for shot in every if masks and masks.path(shot).is_file())
    if masks and not masked:
        raise InputError(
            f"{folder} has no mask of these images. Name them like {masks.path(every[0])}."
        )
    sound = _examples([s for s in pictures.sound if s not in masked], camera, None)
    drawn = _examples(list(masked), camera, masks)
    if not sound and not drawn:
        raise InputError(f"No fruit was found in {every[0].name} or the other sound pictures.")
    carriers = in_parallel(lambda shot: _bare_examples(shot, camera), spread(pictures.bare))
    bare = [one for examples in carriers for one in examples]
    measurer = camera.measurer(every[0])
    if not masks:
        return skin_of_sound(sound, bare, measurer, seed)
    network = measurer.skin_network
    white_balance = white_balance_of(sound, network) if sound else NEUTRAL
    return fit_skin(sound, drawn, bare, network, white_balance, masks.own_kinds, seed)


def skin_of_sound(
    sound: list[Example], bare: Sequence[Example], measurer: Measurer, seed: int
) -> TaughtSkin:
    """The network's own layer if it passes the examples, or one halfway to new, or a new one.

    A new one knows only painted defects, so it reads faint ones small and mistakes more for rot.
    """
    network = measurer.skin_network
    gains = white_balance_of(sound, network)
    own = TaughtSkin(
        white_balance=gains, own_kinds=(), knows_carrier=bool(bare), layers=own_layers(network)
    )

    def looks(skin: TaughtSkin, examples: Sequence[Example]) -> Iterator[Inspection]:
        taught = replace(measurer, scaled=False, optics=None, taught=skin, textured=False)
        return in_parallel(lambda each: taught.of_outline(each.frame, each.outline), examples)

    def misjudged(skin: TaughtSkin) -> float:
        return statistics.fmean(map(_is_marked, looks(skin, sound)))

    def sees_no_fruit(skin: TaughtSkin) -> bool:
        return all(map(_is_bare, looks(skin, bare)))

    if (untaught := misjudged(own)) <= FEW_MISJUDGED and sees_no_fruit(own):
        return own
    new = fit_skin(sound, [], bare, network, gains, (), seed)
    both = halfway(new, own)
    enough = untaught < _MANY_MISJUDGED and misjudged(both) <= FEW_MISJUDGED and sees_no_fruit(both)
    return both if enough else new


def _is_bare(seen: Inspection) -> bool:
    return seen.skin is None or seen.skin.defects.hidden_share > _PLAINLY_BARE


def _is_marked(seen: Inspection) -> bool:
    view = seen.view
    marked = view.value("decay_pct") or (view.value("defect_pct") or 0) > _SPECK_PCT
    return bool(marked) or view.flaw == Flaw.HIDDEN


def fit_skin(
    sound: Sequence[Example],
    drawn: Sequence[Example],
    bare: Sequence[Example],
    network: Path,
    white_balance: Gains,
    own_kinds: tuple[str, ...],
    seed: int,
) -> TaughtSkin:
    """The `drawn` examples are those whose defects are known."""

    def cells(number: int) -> tuple[Array, Array]:
        rng = np.random.default_rng([seed, number])
        sources = [each for each in (sound, sound, drawn, drawn) if each]
        source = bare if bare and number % 8 == 0 else sources[rng.integers(len(sources))]
        paint = source is not bare and rng.random() < (0.65 if source is sound else 0.3)
        example = source[int(rng.integers(len(source)))]
        variant = example.variant(rng, white_balance, _BRUSHES if paint else ())
        return _some_cells(variant, network, white_balance, rng)

    inputs, kinds = map(np.concatenate, zip(*in_parallel(cells, range(_VARIANTS)), strict=True))
    for kind, name in enumerate(own_kinds, len(Kind)):
        if kind not in kinds:
            raise InputError(
                f"No example shows enough of {name}. Mark some more, or unlist it in kinds.csv."
            )
    layers = _fit(inputs, kinds, len(Kind) + len(own_kinds), seed)
    return TaughtSkin(
        white_balance=white_balance, own_kinds=own_kinds, knows_carrier=bool(bare), layers=layers
    )


def spread[T](many: Sequence[T]) -> Sequence[T]:
    return many[:: -(-len(many) // MOST_PICTURES) or 1]


def _examples(shots: Sequence[Shot], camera: FolderCamera, masks: Masks | None) -> list[Example]:
    def example(shot: Shot) -> Example | None:
        inspection, picture = camera.inspect(shot)
        if inspection.skin is None or picture is None:
            return None
        return (
            masks.example(shot, inspection, picture.frame) if masks else Example.sound(inspection)
        )

    return [one for one in in_parallel(example, spread(shots)) if one]


def _bare_examples(shot: Shot, camera: FolderCamera) -> list[Example]:
    """Whatever passes for a fruit on the bare carrier, and a disc where a fruit would lie."""
    inspection, picture = camera.inspect(shot)
    if picture is None or inspection.overview is None:
        return []
    left, top, right, bottom = inspection.overview.grid.box_px
    turns = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
    disc = min(right - left, bottom - top) / 3 * np.column_stack([np.cos(turns), np.sin(turns)])
    outline = np.asarray(disc + np.array([left + right, top + bottom]) / 2, np.float32)
    seen = inspection, camera.measurer(shot).of_outline(picture.frame, outline)
    examples = [Example.sound(each) for each in seen if each.skin]
    return [replace(one, kinds=np.full_like(one.kinds, Kind.OTHER)) for one in examples]


def white_balance_of(sound: list[Example], network: Path) -> Gains:
    """The gains under which these fruit look soundest to the network."""
    shown = sound[:: -(-len(sound) // _CAST_PICTURES)]
    sound_cells = [_cell_kinds(example) == Kind.SOUND for example in shown]

    def gains_of(red: float, blue: float) -> Gains:
        logs = np.array([red, 0, blue])
        first, second, third = np.exp(logs - logs.mean()).round(3).tolist()
        return first, second, third

    def cost(cast: tuple[float, float]) -> float:
        wrong = []
        for example, cells in zip(shown, sound_cells, strict=True):
            chances = chances_of(example.read(network, gains_of(*cast)).scores)
            wrong.append(1 - chances[Kind.SOUND][cells].mean())
        return float(np.mean(wrong)) + _CAST_COST * float(np.hypot(*cast)) ** 2

    casts = list(itertools.product(_CASTS.tolist(), _CASTS.tolist()))
    return gains_of(*casts[int(np.argmin(list(in_parallel(cost, casts))))])


def _cell_kinds(example: Example) -> Array:
    """The kind that covers most of each cell's fruit, or UNSURE."""

    def share(mask: Array) -> Array:
        return cv2.resize(mask.astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)

    kinds, fruit = np.full((CELLS, CELLS), UNSURE, np.uint8), share(example.fruit)
    for kind in values_in(example.kinds):
        kinds[(share((example.kinds == kind) * example.fruit) > fruit / 2) & (fruit > 1 / 2)] = kind
    return kinds


def _some_cells(
    example: Example, network: Path, white_balance: Gains, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Of each kind. Sound cells beside a defect are all taken, since they place its edge."""
    kinds = _cell_kinds(example)
    defective = ((kinds >= FIRST_DEFECT) & (kinds != UNSURE)).view(np.uint8)
    beside = (cv2.dilate(defective, np.ones((3, 3))) > 0) & (kinds == Kind.SOUND)
    groups = [(beside, _CELLS_OF_A_KIND)] + [
        (kinds == kind, _CELLS_OF_A_KIND * (3 if kind == Kind.SOUND else 1))
        for kind in np.unique(kinds[kinds != UNSURE])
    ]
    chosen = np.concatenate([rng.permutation(np.flatnonzero(g))[:most] for g, most in groups])
    return cell_inputs(example.read(network, white_balance))[:, chosen].T, kinds.ravel()[chosen]


def _fit(inputs: Array, kinds: Array, count: int, seed: int) -> Layers:
    scaler = StandardScaler().fit(inputs)
    layers = MLPClassifier(
        (_HIDDEN,),
        alpha=0.03,
        batch_size=512,
        learning_rate_init=0.004,
        max_iter=_EPOCHS,
        random_state=seed,
    )
    # Batches this small gain nothing from threads, and on a busy computer they wait for each other.
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        layers.fit(scaler.transform(inputs), kinds)
    first = layers.coefs_[0].T / scaler.scale_
    first = np.column_stack([first, layers.intercepts_[0] - first @ scaler.mean_])
    second = np.zeros((count, _HIDDEN + 1))
    second[:, -1] = _NEVER
    second[layers.classes_] = np.column_stack([layers.coefs_[1].T, layers.intercepts_[1]])
    return first.round(5).tolist(), second.round(5).tolist()
