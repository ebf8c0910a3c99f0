import subprocess
import sys

SCRIPT = """
import sys
from station import Grader
from station.sim.warm_up import warm_up
warm_up()
import numpy as np
from station.sim.fruit import grow
from station.sim.render import BELTS, Scene, expose, render

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("station.")]
    return sum(len(getattr(f, "signatures", ())) for m in modules for f in vars(m).values())

grader, before, rng = Grader.load("apple", 0.3), compiled(), np.random.default_rng(0)
for i in range(40):
    scene = Scene(480, 360, 0.3, list(BELTS)[i % 4])
    fruit = grow("apple", (0, 0.2, 3, 30, 0)[i % 5], rng), rng.uniform(-50, 50), 0
    grader.grade(expose(render(scene, fruit), "BayerRG8"), "BayerRG8")
print(compiled() - before)
"""


def test_nothing_is_compiled_or_loaded_once_the_line_is_ready():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert ran.stdout == "0\n"
