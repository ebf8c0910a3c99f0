from dataclasses import replace

from station.config.line import RENDERED_MM_PER_PX
from station.config.recipe import load_recipe
from station.grading.judge import Judge
from station.records.versions import Versions
from station.service.setup import caught_up, load_setup
from station.sim.stock import SCENE
from tests.line.bench import line_config


def test_the_simulated_camera_has_the_scale_that_the_service_assumes():
    assert SCENE.mm_per_px == RENDERED_MM_PER_PX


def test_a_reload_takes_up_what_changed_while_the_line_wound_down(tmp_path):
    setup = load_setup(line_config(state_dir=tmp_path))
    setup.resume.model_copy(update={"lot_id": 7, "latched": ("emergency_stop",)}).save(tmp_path)
    later = caught_up(setup)
    assert (later.program.lot_id, later.resume.latched) == (7, ("emergency_stop",))
    assert later.measurers is setup.measurers

    judge = Judge(load_recipe("pomegranate"))
    kept = Versions(tmp_path).keep(replace(setup.program, judge=judge), "", "")
    setup.resume.model_copy(update={"version": kept.number}).save(tmp_path)
    later = caught_up(setup)
    assert (later.program.number, later.program.judge.recipe.name) == (1, "pomegranate")
    assert later.measurers[0].segmentation == judge.recipe.segmentation
