"""The setting that a wrong name was meant to be."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher, get_close_matches


def meant(name: str, settings: Mapping[str, str | None]) -> str | None:
    """The one of `settings`, given with their descriptions, that `name` misspells or describes.

    Any two limits share most of their letters, so only the words that differ are compared.
    """
    words = _words(name)
    for setting in get_close_matches("_".join(words), settings, n=len(settings) or 1):
        own = "".join(word for word in words if word not in _words(setting))
        other = "".join(word for word in _words(setting) if word not in words)
        if not (own and other) or SequenceMatcher(None, own, other).ratio() >= 0.75:
            return setting
        if get_close_matches(own, _words(settings[setting] or ""), cutoff=0.8):
            return setting
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
