"""What a patch of a fruit's picture can be."""

from enum import IntEnum


class Kind(IntEnum):
    """In the order of the skin network's outputs. Kinds that a user teaches come after."""

    OTHER = 0
    """Not fruit: a leaf, a sticker, a finger or the carrier."""
    SOUND = 1
    END = 2
    """The stem with its cavity, or the calyx."""
    DECAY = 3
    """Rot, mould or shrivel."""
    DAMAGE = 4
    """A bruise, cut, puncture or split."""
    BLEMISH = 5
    """Scab, russet or a scar."""


FIRST_DEFECT = int(Kind.DECAY)
DEFECT_NAMES = tuple(kind.name.lower() for kind in Kind if kind >= FIRST_DEFECT)
