"""Stored settings of an earlier format, brought up to today's as they are read."""

from pathlib import PurePath
from typing import Any

RECIPE_FORMAT = 2

_RETIRED_SEGMENTATION = "dark_contrast_pct", "pale_contrast_pct", "russet"
# A line keeps a copy of each model that it runs, under its checksum.
_STARTER_FORESTS = {
    "714c3054": "apple",
    "f6fcc7a1": "orange",
    "fa79927c": "pomegranate",
    "3de32f5b": "loquat",
}


def upgrade_recipe(content: dict[str, Any]) -> dict[str, Any]:
    """A recipe that gives no format is taken for the first, which changes nothing in a new one."""
    if str(content.get("format", 1)).strip() == "1":
        return _recipe_1_to_2(content)
    return content


def _recipe_1_to_2(content: dict[str, Any]) -> dict[str, Any]:
    """The skin network has replaced the contrast rules, and forests of photographs the starters."""
    content = content | {"format": 2}
    if isinstance(segmentation := content.get("segmentation"), dict):
        kept = {k: v for k, v in segmentation.items() if k not in _RETIRED_SEGMENTATION}
        content["segmentation"] = kept
    model = str(content.get("model"))
    model = _STARTER_FORESTS.get(PurePath(model).stem, model)
    if model in _STARTER_FORESTS.values():
        content |= {"model": model, "features": None, "model_grades": {}}
    elif model == "lemon":
        content["features"] = None
    return content
