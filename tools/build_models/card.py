"""The networks' card: what they are, and whose work they rest on."""

from collections import Counter
from collections.abc import Sequence

from tools.build_models.lessons import Lesson
from tools.build_models.photographs import SETS

_TEXT = """# Model card: the networks

`skin.onnx` says what each patch of a fruit is, and `finder.onnx` tells fruit from carrier.
`docs/vision.md` says how they are used and built, and `docs/accuracy.md` how well they do.

Both start from `timm/{backbone}` (Google's MobileNetV3, as ported by Ross Wightman, Apache-2.0),
and trained for {skin_steps:,} and {finder_steps:,} steps. Most of their labels came from
`timm/{teacher}` (Meta's DINOv2, Apache-2.0), of which no weight is shipped.
It was taught on {checked} pictures: model-labelled ones, and those with their authors' masks or
boxes. They also learned from rendered fruit, and from defects painted on sound fruit.

| Photographs | By | Licence | Used |
|---|---|---|---|
{rows}

A fifth of each set's fruit were kept out. `--open-only` builds from the sets that state a licence.
"""


def sets_in(card: str) -> list[str]:
    """The sets that a card's networks learned from."""
    return [each.folder for each in SETS if f"| `{each.folder}` |" in card]


def networks_card(
    lessons: Sequence[Lesson], backbone: str, teacher: str, skin_steps: int, finder_steps: int
) -> str:
    used = Counter(lesson.folder for lesson in lessons)
    rows = (
        f"| `{each.folder}` | {each.source.credit} | {each.source.licence or 'None stated'} "
        f"| {used[each.folder]} |"
        for each in SETS
        if used[each.folder]
    )
    return _TEXT.format(
        backbone=backbone,
        teacher=teacher,
        skin_steps=skin_steps,
        finder_steps=finder_steps,
        checked=sum(lesson.checked for lesson in lessons),
        rows="\n".join(rows),
    )
