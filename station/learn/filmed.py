"""A video's fruit as examples: a few views of each one that a replay would give a row."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from station.images.film import fruit_width_px
from station.images.passes import passes
from station.images.video import Video
from station.learn.dataset import Progress
from station.learn.skin import MOST_PICTURES, spread
from station.vision.measure import Inspection, Measurer
from station.vision.rolling.survey import survey

_MOST_VIEWS = 8  # of one fruit, which is enough to go all round it


class FilmedFruit:
    def __init__(self, video: Video, measurer: Measurer, progress: Progress) -> None:
        self._video, self._fruit_px = video, fruit_width_px(video, measurer)
        frames = (picture.pixels for picture in progress(video, video.length, "Watching"))
        paths = [each.path for each, _ in passes(frames, measurer, self._fruit_px, draws=False)]
        paths = list(spread(paths))
        self._places = defaultdict[int, list[tuple[int, complex]]](list)
        """By frame, the number and the middle of each fruit that is to be looked at in it."""
        for number, path in enumerate(paths):
            views = min(MOST_PICTURES // len(paths), _MOST_VIEWS, len(path))
            for index in np.linspace(0, len(path), 2 * views, endpoint=False)[1::2].astype(int):
                frame, x, y = path[index]
                self._places[frame].append((number, complex(x, y)))

    def inspected(self, measurer: Measurer) -> Iterator[tuple[Inspection, int]]:
        """Each view with its fruit's number. One in which fruit overlap is left out."""
        for index, picture in self._video.only(self._places):
            frame = picture.frame
            whole = [each for each in survey(measurer, frame, self._fruit_px) if not each.cut]
            for number, place in self._places[index]:
                found = min(whole, key=lambda each: abs(complex(each.x_px, each.y_px) - place))
                if not found.touching:
                    yield measurer.of_outline(frame, found.outline, enlarged=False), number
