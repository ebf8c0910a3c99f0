"""The packhouse's words for the program's names, in pages, reports and the log."""

import re

from station.config.recipe import OWN_KIND
from station.grading.verdict import Doubt

# Each figure's name and unit.
_FIGURES = {
    "defect_pct": ("all defects", "%"),
    "decay_pct": ("rot or mould", "%"),
    "damage_pct": ("bruises and cuts", "%"),
    "blemish_pct": ("blemishes", "%"),
    "defect_mm2": ("area of defects", "mm²"),
    "defect_largest_mm2": ("largest defect", "mm²"),
    "defect_length_mm": ("longest defect", "mm"),
    "defect_count": ("number of defects", ""),
    "blush_pct": ("red skin", "%"),
    "green_pct": ("green skin", "%"),
    "diameter_mm": ("diameter", "mm"),
    "height_mm": ("height", "mm"),
    "weight_g": ("weight", "g"),
    "roundness": ("roundness", ""),
    "shape_score": ("evenness of shape", ""),
}
_CAUSES: dict[str, str] = {
    Doubt.EMPTY: "no fruit in view",
    Doubt.UNREADABLE: "picture unreadable",
    Doubt.GREYSCALE: "picture has no colour",
    Doubt.TOUCHING: "touching another fruit",
    Doubt.WRONG_RECIPE: "seen during a change of recipe",
    Doubt.TOO_DARK: "picture too dark",
    Doubt.BURNT_OUT: "picture too bright",
    Doubt.FLAT: "flat, as no fruit is",
    Doubt.SEVERAL: "two fruit in view",
    Doubt.NOT_THIS_FRUIT: "not this kind of fruit",
    Doubt.HIDDEN: "hidden by a leaf or sticker",
    Doubt.CUT: "partly out of view",
    Doubt.NOT_TURNED: "did not turn",
    Doubt.UNFAMILIAR: "unlike the fruit it was taught",
    Doubt.LOW_CONFIDENCE: "model unsure",
    Doubt.OUT_OF_LIMITS: "no grade allows it",
    Doubt.MISSING_VIEW: "a picture is missing",
    Doubt.AMBIGUOUS_FRAME: "pictures mixed up",
    Doubt.CROWDED: "too close to the next fruit",
    Doubt.OVERLOAD: "no time to measure it",
    Doubt.LATE: "graded too late",
    Doubt.UNKNOWN_SIZE: "size unknown",
    Doubt.NO_OUTLET: "no outlet takes it",
    Doubt.BOARD_REFUSED: "the board refused it",
    Doubt.SHARED_CUP: "two fruit in a cup",
    Doubt.UNSEATED: "not seated in its cup",
    Doubt.OUTLETS_FULL: "its outlets were full",
    Doubt.NO_WEIGHT: "not weighed",
    Doubt.WEIGHT_AT_ODDS: "weight at odds with its size",
}
# Alarms and advice are worded for a terminal, where a setting goes by its key or its option.
_SETTINGS = {
    "or run `station ctl emptied OUTLET`": "or tap Carton changed on Live",
    "to belt.speed_mm_s": "to the speed in the config",
    "rollers.pitch_mm": "the cups' pitch in the config",
    "weigher.offset_mm": "its position in the config",
    "its place in rollers.lanes_mm": "its place under Setup",
    "the station's offset": "the camera's position in the config",
    "rollers.lanes_mm": "The row of lanes",
    "rollers.view_mm": "The length of chain that the config needs in view",
    "roi_px": "region",
    "--view": "the camera's side",
    "with --raised": "with a tape measure",
    "give --raised": "type the height in step 2",
    "start over with --afresh": "discard it and start over",
    "give --chessboard too": "calibrate with a chessboard in a terminal",
    "Run `station calibrate`, and name its file in the config": "Calibrate it under Setup",
}


def plainly(message: str) -> str:
    """An alarm or a refusal, for someone at the console."""
    message = re.sub("|".join(map(re.escape, _SETTINGS)), lambda key: _SETTINGS[key[0]], message)
    message = re.sub(r"\bstation(\d)(?=\)| has no)", r"camera \1", message)
    return re.sub("`([^`]+)`", r"\1", message)


def name_of(figure: str) -> str:
    return _FIGURES.get(figure, (figure.removeprefix(OWN_KIND),))[0]


def unit_of(figure: str) -> str:
    return "%" if figure.startswith(OWN_KIND) else _FIGURES.get(figure, ("", ""))[1]


def figure_label(figure: str) -> str:
    """defect_largest_mm2 as "largest defect, mm²"."""
    return ", ".join(filter(None, (name_of(figure), unit_of(figure))))


def limit_label(limit: str) -> str:
    """max_decay_pct as "rot or mould at most"."""
    return f"{name_of(limit[4:])} at {'most' if limit.startswith('max_') else 'least'}"


def amount(value: float, unit: str) -> str:
    return f"{value:.10g}{'' if unit in ('', '%') else ' '}{unit}"


def cause_label(doubt: str) -> str:
    return _CAUSES.get(doubt, doubt.replace("_", " "))
