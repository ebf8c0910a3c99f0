"""How soon the disk will be full, from how fast it has been filling."""

import json
import shutil
import sqlite3
import time
from pathlib import Path

from station.records.database import SET_NOTE, text_note

WARNING_DAYS = 7
_DAY_S = 86_400
_SAMPLE_S = 3600
_LEAST_BYTES, _LEAST_SHARE = 1e9, 0.05


def shortage(db: sqlite3.Connection, state_dir: Path) -> str | None:
    """Note the free space, and say if it is short. Whatever else uses the disk counts too."""
    now, (total, _, free) = time.time(), shutil.disk_usage(state_dir)
    noted = json.loads(text_note(db, "free space") or "[]")
    samples = [(at, then) for at, then in noted if 0 <= now - at <= WARNING_DAYS * _DAY_S]
    if not samples or now - samples[-1][0] >= _SAMPLE_S:
        samples.append((now, free))
        db.execute(SET_NOTE, ("free space", json.dumps(samples)))
    # From the roomiest moment, so that a clear-out does not hide what has happened since.
    at, then = max(samples, key=lambda sample: sample[1])
    a_day = (then - free) / max((now - at) / _DAY_S, 1)  # a shift does not go on all night
    left = f"{free / 1e9:.1f} GB are free"
    if free < WARNING_DAYS * a_day:
        return f"{left}, which is about {free / a_day:.0f} days at the present rate"
    return left if free < min(_LEAST_BYTES, _LEAST_SHARE * total) else None
