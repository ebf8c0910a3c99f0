"""Pictures that once passed as premium, and others of the same kinds made from held-out apples."""

import cv2
import numpy as np
import pytest

from station import Grader
from tools.accuracy.common import GOOD_BOXES, held_out, outlet_of

NEVER_PREMIUM = [
    *("all-black.jpg", "all-brown.jpg", "black-spot-on-the-cheek.jpg", "half-russet.png"),
    *("kiwifruit.png", "rot-like-blush.jpg", "soft-bruise.jpg", "split.jpg"),
]
RECHECKED = {
    "far-too-dark.jpg": "too_dark",
    "flat-disc.jpg": "flat",
    "out-of-focus.jpg": "out_of_focus",
    "two-fruit.jpg": "several",
}
SOUND = {
    "sound-on-a-plate.jpg": "apple",
    "sound-orange-in-shade.png": "orange",
    "sound-stem-cavity.png": "apple",
}


def graded(picture, recipe="apple"):
    return Grader.load(recipe).grade(picture, "BGR8")


def case(data, name):
    return cv2.imread(str(data / "hard-cases" / name))


def test_every_hard_case_is_listed_here(data):
    assert {p.name for p in (data / "hard-cases").iterdir()} == {*NEVER_PREMIUM, *RECHECKED, *SOUND}


@pytest.mark.parametrize("name", NEVER_PREMIUM)
def test_a_bad_fruit_is_not_premium(data, name):
    assert outlet_of(graded(case(data, name))) != "premium"


@pytest.mark.parametrize(("name", "cause"), RECHECKED.items())
def test_a_bad_picture_is_rechecked_with_its_cause(data, name, cause):
    assert graded(case(data, name)).doubt == cause


@pytest.mark.parametrize(("name", "recipe"), SOUND.items())
def test_a_sound_fruit_is_first_or_better(data, name, recipe):
    assert outlet_of(graded(case(data, name), recipe)) in GOOD_BOXES


@pytest.fixture(scope="module")
def apples(data):
    """Each with the middle of its cheek, its radius, and 1 where it is."""
    photos = [*held_out(data, "golden-apples"), *held_out(data, "royal-apples")]
    found = []
    for picture in (cv2.imread(str(data / photo.name)) for photo in photos):
        fruit = cv2.GaussianBlur((picture.max(axis=2) > 35).astype(np.float32), (0, 0), 1.5)
        ys, xs = np.nonzero(fruit > 0.5)
        radius = np.sqrt(len(xs) / np.pi)
        found.append(
            (picture, (xs.mean() + 0.45 * radius, ys.mean() - 0.2 * radius), radius, fruit)
        )
    return found


def recoloured(bgr):
    def change(picture, _, __, fruit):
        level = picture.max(axis=2, keepdims=True) / np.median(picture.max(axis=2)[fruit > 0.5])
        return picture + (level * bgr - picture) * fruit[..., None]

    return change


def spotted(size, softness, paint):
    def change(picture, cheek, radius, _):
        ys, xs = np.indices(picture.shape[:2])
        distance = np.hypot(xs - cheek[0], ys - cheek[1]) / (size * radius)
        cover = np.clip((1 - distance) / softness + 0.5, 0, 1)[..., None]
        return picture + (paint(picture) - picture) * cover

    return change


def split(picture, cheek, radius, _):
    ends = [
        (round(cheek[0] - k * radius), round(cheek[1] - 0.15 * k * radius)) for k in (-0.3, 0.9)
    ]
    return cv2.line(picture.copy(), *ends, (15, 25, 45), round(0.06 * radius), cv2.LINE_AA)


def outcomes(apples, change):
    grader = Grader.load("apple")
    pictures = (np.clip(change(*apple), 0, 255).astype(np.uint8) for apple in apples)
    return [grader.grade(picture, "BGR8") for picture in pictures]


@pytest.mark.parametrize("bgr", [(14, 22, 30), (16, 45, 60), (20, 60, 105), (35, 70, 115)])
def test_an_apple_that_is_brown_or_black_all_over_reaches_no_good_box(apples, bgr):
    assert {*map(outlet_of, outcomes(apples, recoloured(bgr)))} <= {"reject", "recheck"}


@pytest.mark.parametrize(
    "change",
    [
        spotted(0.14, 0.8, lambda picture: np.array([14, 18, 22])),
        spotted(0.35, 0.1, lambda picture: np.array([22, 45, 85])),
        split,
    ],
    ids=["black spot", "rot", "split"],
)
def test_a_marked_apple_is_not_premium(apples, change):
    assert "premium" not in map(outlet_of, outcomes(apples, change))


def test_a_soft_bruise_is_missed_on_one_dark_apple_at_most(apples):
    bruise = spotted(0.3, 0.5, lambda picture: picture * (0.8, 0.6, 0.72))
    assert [*map(outlet_of, outcomes(apples, bruise))].count("premium") <= 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda picture, *_: picture * 0.08, "too_dark"),
        (lambda picture, *_: picture * 0.2, "too_dark"),
        (lambda picture, *_: cv2.GaussianBlur(picture, (0, 0), 11), "out_of_focus"),
        (lambda picture, *_: np.hstack([picture, picture[:, ::-1]]), "several"),
    ],
)
def test_a_bad_picture_of_a_sound_apple_is_rechecked_with_its_cause(apples, change, cause):
    assert {verdict.doubt for verdict in outcomes(apples, change)} == {cause}


def test_a_burnt_out_apple_is_rechecked(apples):
    golden = apples[:12]  # a red one clips only its red, as any vivid orange does
    verdicts = outcomes(golden, lambda picture, *_: 255 * (picture / 90.0) ** 2)
    assert {verdict.doubt for verdict in verdicts} == {"burnt_out"}
