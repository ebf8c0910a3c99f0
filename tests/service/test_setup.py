from station.config.line import RENDERED_MM_PER_PX
from station.sim.stock import SCENE


def test_the_simulated_camera_has_the_scale_that_the_service_assumes():
    assert SCENE.mm_per_px == RENDERED_MM_PER_PX
