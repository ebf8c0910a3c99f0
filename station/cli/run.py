from typing import Annotated

import typer

from station.cli import shared


def run(
    config: shared.Config,
    start: Annotated[bool, typer.Option("--start", help="Start the feeder once ready.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every fruit.")] = False,
) -> None:
    """Run the line. The feeder waits for an operator, or for `station ctl start`."""
    import logging

    from station.config.line import load_line
    from station.service.devices import Devices, RealDevices
    from station.service.logs import start_logging
    from station.service.service import serve
    from station.service.setup import Setup
    from station.sim.devices import PRELOAD, SimulatedDevices

    def open_devices(setup: Setup) -> Devices:
        return SimulatedDevices(setup) if setup.config.simulated else RealDevices(setup)

    start_logging(logging.DEBUG if verbose else logging.INFO)
    line = load_line(config)
    serve(line, open_devices, config, start, preload=PRELOAD if line.simulated else ())
