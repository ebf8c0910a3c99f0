import cv2
import numpy as np
import pytest

from station import Grader, InputError
from station.config import document, shipped
from station.config.calibration import Calibration, Lens
from station.config.line import load_line
from station.service.setup import load_setup
from station.sim.fruit import Fruit
from station.vision.pixels.frame import Frame
from tests.commissioning import optics
from tests.support import SMALL, photo, save, station

SPHERES = (
    (30, (0, 0)),
    (30, (70, -45)),
    (50, (-45, 25)),
    (70, (0, 0)),
    (70, (25, -8)),
    (90, (0, 0)),
    (90, (12, 3)),
)
ABOVE = "--camera-height-mm", 150, "--view", "above"


@pytest.fixture
def calibrate(tmp_path):
    def run(picture, *options):
        images = (
            [] if picture is None else [save(tmp_path / "square.bmp", picture), "--square-mm", 50]
        )
        return station("calibrate", *images, *options, "--out", tmp_path / "cal.yaml")

    return run


def saved(tmp_path):
    return document.read(tmp_path / "cal.yaml", Calibration)


def sphere_rms_mm(tmp_path, spheres=SPHERES, **camera):
    grader = Grader.load("orange", calibration=tmp_path / "cal.yaml")
    errors = [
        grader.grade(optics.sphere(d, at, **camera), "BGR8").diameter_mm - d for d, at in spheres
    ]
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("view", ["above", "below"])
def test_spheres_on_and_off_the_axis_read_true(calibrate, tmp_path, view):
    assert calibrate(optics.square(), "--camera-height-mm", 150, "--view", view).status == 0
    assert sphere_rms_mm(tmp_path, below=view == "below") <= 0.1


@pytest.mark.parametrize(
    "square",
    [
        {"angle": 0},
        {"angle": 0.785, "at": (-65, 40)},
        {"ink": 230, "paper": 20, "at": (50, -20), "blur": 2.5},
    ],
)
def test_the_square_is_found_to_a_tenth_of_a_pixel(calibrate, tmp_path, square):
    ran = calibrate(optics.square(**square), "--mid-height")
    assert 50 / saved(tmp_path).mm_per_px == pytest.approx(50 * 2592 / 220, abs=0.1)
    assert "fruit's mid-height" in ran.out
    assert cv2.imread(str(tmp_path / "cal.found.png")).shape == (1944, 2592, 3)


def test_a_square_printed_on_a_card_on_a_dark_belt_is_not_confused_with_the_card(
    calibrate, tmp_path
):
    picture = np.minimum(optics.square(angle=0.2), optics.square(90, angle=0.2, ink=255, paper=30))
    calibrate(picture, "--mid-height")
    assert saved(tmp_path).mm_per_px == pytest.approx(220 / 2592, rel=5e-4)


@pytest.mark.parametrize(("view", "distance_mm"), [("above", 110), ("below", 190)])
def test_the_height_comes_from_two_levels_and_a_ball_confirms_it(
    calibrate, tmp_path, view, distance_mm
):
    raised = save(tmp_path / "raised.bmp", optics.square(distance_mm=distance_mm))
    ball = save(tmp_path / "ball.bmp", optics.sphere(70, below=view == "below"))
    ran = calibrate(
        optics.square(),
        "--view",
        view,
        "--raised",
        raised,
        "--raised-mm",
        40,
        "--ball",
        ball,
        "--ball-mm",
        70,
    )
    assert ran.status == 0, ran.err
    assert saved(tmp_path).camera_height_mm == pytest.approx(150, abs=0.2)
    wrong = calibrate(
        optics.square(), "--view", view, "--camera-height-mm", 140, "--ball", ball, "--ball-mm", 70
    )
    assert (wrong.status, "ball reads" in wrong.err) == (1, True)


@pytest.mark.parametrize(
    ("square", "cause"),
    [
        ({"tilt": 0.2}, "tilted"),
        ({"at": (95, 0)}, "cut"),
        ({"blur": 7}, "blurred"),
        ({"side_mm": 0}, "no square"),
    ],
)
def test_a_bad_square_is_refused_with_the_cause_and_the_old_file_stays(
    calibrate, tmp_path, square, cause
):
    (tmp_path / "cal.yaml").write_text("mm_per_px: 0.1\n")
    ran = calibrate(optics.square(**square))
    assert (ran.status, cause in ran.err) == (1, True)
    assert (tmp_path / "cal.yaml").read_text() == "mm_per_px: 0.1\n"


@pytest.mark.parametrize(
    "other", [{"side_mm": 59}, {"side_mm": 50}, {"side_mm": 15}, {"side_mm": 59, "ink": 150}]
)
def test_a_second_square_is_refused(calibrate, tmp_path, other):
    picture = np.minimum(optics.square(at=(-50, 0)), optics.square(at=(45, 5), **other))
    ran = calibrate(picture, *ABOVE)
    assert (ran.status, "there are 2 squares" in ran.err) == (1, True)
    assert not (tmp_path / "cal.yaml").exists()


def test_a_speck_is_not_a_second_square(calibrate, tmp_path):
    calibrate(np.minimum(optics.square(), optics.square(4, at=(70, 40))), *ABOVE)
    assert saved(tmp_path).mm_per_px == pytest.approx(220 / 2592, rel=5e-4)


@pytest.mark.parametrize(
    ("tip_mm", "skin"),
    [
        ((0, 18), (120, 150, 205)),
        ((0, 31), (120, 150, 205)),
        ((22, 22), (120, 150, 205)),
        ((26, 28), (120, 150, 205)),
        ((-8, 20), (30, 45, 70)),
    ],
    ids=["side", "edge only", "corner", "corner's tip", "dark"],
)
def test_a_thumb_on_the_square_is_named(calibrate, tip_mm, skin):
    x, y = (round(n / 2 + mm * 2592 / 220) for n, mm in zip(optics.SIZE, tip_mm, strict=True))
    picture = cv2.line(optics.square(angle=0), (x, y), (x + 200, 2100), skin, 220, cv2.LINE_AA)
    ran = calibrate(picture, *ABOVE)
    assert (ran.status, "covers part of the square" in ran.err) == (1, True), ran.err


def test_a_fruit_is_not_a_square(calibrate):
    assert "no square" in calibrate(photo(Fruit())).err


def test_a_known_lens_takes_its_distortion_out_of_the_square_and_the_fruit(calibrate, tmp_path):
    lens = Lens(
        focal_px=(optics.FOCAL_PX,) * 2,
        centre_px=(1295.5, 971.5),
        distortion=(-0.08, 0, 0, 0, 0),
        error_px=0,
    )
    document.write(tmp_path / "cal.yaml", Calibration(lens=lens))
    assert calibrate(optics.square(at=(50, 30), k1=-0.08), *ABOVE).status == 0
    assert sphere_rms_mm(tmp_path, SPHERES[1:3], k1=-0.08) <= 0.1


def test_the_real_chessboard_calibrates_to_a_fifth_of_a_pixel(data, calibrate, tmp_path):
    (tmp_path / "boards").mkdir()
    for path in (data / "chessboard").glob("left*"):
        (tmp_path / "boards" / path.name).symlink_to(path)
    assert calibrate(None, "--chessboard", tmp_path / "boards").status == 0
    assert saved(tmp_path).lens.error_px <= 0.2
    with pytest.raises(InputError, match="no scale yet"):
        Grader.load("apple", calibration=tmp_path / "cal.yaml")


def test_a_grey_card_evens_out_a_tint_and_dim_corners(grader, calibrate, tmp_path):
    ys, xs = np.indices((SMALL.height_px, SMALL.width_px))
    lamp = (1 - 0.5 * ((xs - 240) ** 2 + (ys - 180) ** 2) / 300**2)[..., None] * (0.7, 1, 1.2)
    document.write(tmp_path / "cal.yaml", Calibration(mm_per_px=SMALL.mm_per_px))
    assert (
        calibrate(
            None, "--grey-card", save(tmp_path / "grey.png", (150 * lamp).astype(np.uint8))
        ).status
        == 0
    )
    picture = photo((Fruit(50), 35, 15))
    evened = Grader.load("apple", calibration=tmp_path / "cal.yaml")
    true = grader.measurer.inspect(Frame.of(picture, "BGR8")).view
    seen = evened.measurer.inspect(Frame.of((picture * lamp).round().astype(np.uint8), "BGR8")).view
    assert seen.value("hue_mean_deg") == pytest.approx(true.value("hue_mean_deg"), abs=1)
    assert seen.value("intensity_mean") == pytest.approx(true.value("intensity_mean"), rel=0.02)
    assert (
        "not a plain grey card"
        in calibrate(None, "--grey-card", save(tmp_path / "no.png", picture // 2 + 40)).err
    )


@pytest.mark.parametrize("scale", [(), ("--mm-per-px", SMALL.mm_per_px)], ids=["kept", "given"])
def test_a_few_weighed_fruit_fit_the_weight(calibrate, tmp_path, scale):
    if not scale:
        document.write(tmp_path / "cal.yaml", Calibration(mm_per_px=SMALL.mm_per_px))
    rows = ["file;weight_g"]
    for diameter_mm in (60, 70, 80):
        save(tmp_path / f"{diameter_mm}.png", photo(Fruit(diameter_mm)))
        rows.append(
            f"{diameter_mm}.png;{0.7e-3 * np.pi / 6 * diameter_mm**3:.1f}".replace(
                ".", ","
            ).replace(",png", ".png")
        )
    (tmp_path / "weights.csv").write_text("\n".join(rows))
    ran = calibrate(None, "--weighed", tmp_path / "weights.csv", "--recipe", "apple", *scale)
    assert (ran.status, "no camera height" in ran.out) == (0, not scale)
    verdict = Grader.load("apple", calibration=tmp_path / "cal.yaml").grade(
        photo(Fruit(75)), "BGR8"
    )
    assert verdict.weight_g == pytest.approx(0.7e-3 * np.pi / 6 * 75**3, rel=0.01)


def test_a_spreadsheets_total_is_refused_with_its_line(calibrate, tmp_path):
    save(tmp_path / "1.png", photo(Fruit(70)))
    (table := tmp_path / "w.csv").write_text("file,weight_g\n1.png,160\n1.png,161\nTotal,321\n")
    ran = calibrate(None, "--weighed", table, "--recipe", "apple", "--mm-per-px", SMALL.mm_per_px)
    assert (ran.status, "w.csv:4: " in ran.err, "such as a total" in ran.err) == (2, True, True)


def test_another_cameras_calibration_is_refused(tmp_path):
    example = shipped.ROOT / "calibration" / "example.yaml"
    text = (shipped.ROOT / "config" / "line.yaml").read_text()
    (tmp_path / "line.yaml").write_text(
        text.replace("# calibration: lane1-below.yaml", f"calibration: {example}")
    )
    with pytest.raises(InputError, match="made for camera 00000001, not 00000002"):
        load_setup(load_line(tmp_path / "line.yaml"))
