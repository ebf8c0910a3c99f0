from station.cli import shared
from station.errors import InputError


def repair(config: shared.Config) -> None:
    """Rebuild a stopped line's damaged records from what is sound in them."""
    from station.config.line import load_line
    from station.records import repair as records
    from station.records.database import damage_in
    from station.records.folder import DATABASE, has_run
    from station.service.state import holding_devices

    state_dir = load_line(config).state_dir
    with holding_devices(state_dir):
        if not has_run(state_dir):
            raise InputError(f"There are no records in {state_dir}. Check state_dir.")
        print(records.repair(state_dir) if damage_in(state_dir / DATABASE) else "They are sound.")
