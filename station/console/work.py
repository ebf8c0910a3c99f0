"""What the console's jobs do. The training libraries are loaded only in the job's own process."""

import contextlib
from pathlib import Path

from station.config import document
from station.config.line import LineConfig
from station.config.recipe import Recipe
from station.records.backup import back_up, with_calibrations
from station.records.database import connect, log_action
from station.service.control import Json

BACKUP_FILE = "backup.zip"


def retrain(folder: Path, state_dir: Path, version: int) -> Json:
    from station.learn import teach

    return teach.retrain(state_dir, version, folder).model_dump()


def learn_fruit(folder: Path, state_dir: Path, base: Recipe, ids: list[int], lot_id: int) -> Json:
    from station.learn import new_fruit

    return {"lot_id": lot_id, "count": new_fruit.learn_fruit(state_dir, base, ids, folder)}


def make_backup(folder: Path, config: LineConfig, who: str) -> Json:
    document.write(settings := folder / "line.yaml", config, keep_none=True)
    back_up(config.state_dir, folder / BACKUP_FILE, with_calibrations(settings, config))
    with contextlib.closing(connect(config.state_dir)) as db, db:
        log_action(db, "backup", who, "Made a backup.")
    return {"mb": (folder / BACKUP_FILE).stat().st_size / 1e6}
