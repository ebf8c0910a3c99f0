"""What the installer runs, so that a line's first start need not compile."""

from dataclasses import replace

from station.config.recipe import load_recipe
from station.grading.judge import Judge
from station.vision.warm_up import warm_up

if __name__ == "__main__":
    measurer = replace(Judge(load_recipe("apple")).measuring, textured=True)
    for pixel_format in ("BayerRG8", "BayerRG12", "BGR8"):
        warm_up(measurer, pixel_format, rolling=True)
